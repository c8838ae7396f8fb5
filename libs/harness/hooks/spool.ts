import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type HookRecord, parseHookRecord } from './hook-record.ts';
import { SPOOL_FOLDER } from './hook-script.ts';

export interface Spool {
  /** Oldest first. */
  records: HookRecord[];
  /** Call it once what the records said is stored. */
  discard(): Promise<void>;
}

export async function readSpool(runFolder: string): Promise<Spool> {
  const folder = join(runFolder, SPOOL_FOLDER);
  const names = await readdir(folder).catch(() => []);
  const paths = names.filter((name) => name.endsWith('.json')).map((name) => join(folder, name));
  const records: HookRecord[] = [];
  for (const path of paths) {
    const [{ mtimeMs }, text] = await Promise.all([stat(path), readFile(path, 'utf8')]);
    const record = parseHookRecord(text, mtimeMs);
    if (record) records.push(record);
  }
  return {
    records: records.sort((first, second) => first.at - second.at),
    async discard(): Promise<void> {
      await Promise.all(paths.map((path) => rm(path, { force: true })));
    },
  };
}
