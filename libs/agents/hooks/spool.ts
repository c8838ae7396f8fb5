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
  const files: { path: string; at: number; record: HookRecord | undefined }[] = [];
  for (const path of paths) {
    const [{ mtimeMs: at }, text] = await Promise.all([stat(path), readFile(path, 'utf8')]);
    files.push({ path, at, record: parseHookRecord(text, at) });
  }
  // File times are coarse. Within one tick, a turn is likelier to end than to begin.
  const isEnd = ({ record }: (typeof files)[number]): number =>
    Number(record?.hook_event_name.startsWith('Stop') ?? false);
  files.sort((first, second) => first.at - second.at || isEnd(first) - isEnd(second));
  return {
    records: files.flatMap(({ record }) => record ?? []),
    // Oldest first, so that what a crash leaves is the latest news, and harmless to read again.
    async discard(): Promise<void> {
      for (const { path } of files) await rm(path, { force: true });
    },
  };
}
