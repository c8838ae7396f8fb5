import { existsSync, readFileSync } from 'node:fs';
import { cp, mkdtemp, readFile, rm, truncate } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import writeFileAtomic from 'write-file-atomic';
import { makePrivateFolder } from '../../../libs/runtime/state-paths.ts';
import { shellWord } from '../../../libs/text/escape.ts';

/** Redis syncs before it answers, so nothing in a `torn` end, be it zeros or half a write, was ever confirmed. */
export type DataCondition =
  | { state: 'sound' }
  | { state: 'torn'; file: string; soundBytes: number }
  | { state: 'damaged'; problem: string; fix: string };

/** A file may end with a snapshot, whose checksum may end in zeros. */
const CHECKSUM_BYTES = 8;

/** What Redis is pointed to, and the files that it reads, in order. Before Redis 7 those are one and the same. */
function filesIn(folder: string): { index: string; parts: string[] } | undefined {
  const [manifest, single] = [join(folder, 'appendonlydir', 'appendonly.aof.manifest'), join(folder, 'appendonly.aof')];
  if (!existsSync(manifest)) return existsSync(single) ? { index: single, parts: [single] } : undefined;
  const names = [...readFileSync(manifest, 'utf8').matchAll(/^file (\S+) .*type [bi]\b/gm)].map(([, name]) => name);
  return { index: manifest, parts: names.map((name = '') => join(dirname(manifest), name)) };
}

/** Has `server` load a copy of the data, so that the verdict is Redis's own and the data stays as it is. */
export async function examineData(folder: string, server: string): Promise<DataCondition> {
  const files = filesIn(folder);
  if (!files) return { state: 'sound' };
  const { index, parts } = files;
  const last = parts.at(-1);
  function damaged(file: string): DataCondition {
    const restore = `put a backup of ${folder} in its place, or move that folder away to begin with no data`;
    const cut = `${server.replace(/server$/, 'check-aof')} --fix ${shellWord(index)}`;
    const isThere = existsSync(file);
    const fix =
      file === last && isThere
        ? `copy ${folder}, then run \`${cut}\`, which drops all that follows the damage; or ${restore}`
        : restore;
    return { state: 'damaged', problem: `Redis's file ${file} is ${isThere ? 'damaged' : 'missing'}`, fix };
  }
  const missing = parts.find((part) => !existsSync(part));
  if (!last || missing) return damaged(missing ?? index);

  const copy = await mkdtemp(join(tmpdir(), 'the-loop-redis-'));
  try {
    const bytes = await readFile(last);
    let soundBytes = lengthWithoutZeros(bytes);
    let refusal: string | undefined;
    // The first load cuts off half a command, and only the second the transaction that it was in.
    for (const round of ['first', 'second'].map((name) => join(copy, name))) {
      await cp(folder, round, { recursive: true });
      await truncate(join(round, last.slice(folder.length)), soundBytes);
      const { hasStarted, said } = await tryToLoad(round, server);
      await rm(round, { recursive: true });
      refusal = hasStarted ? undefined : said;
      if (!hasStarted) break;
      // Not the copy's size: Redis begins at once to append the deletions of expired keys.
      soundBytes = Number(/Truncating the AOF .*at offset (\d+)/.exec(said)?.[1] ?? soundBytes);
    }
    if (refusal !== undefined) {
      const said = refusal;
      if (!/append.only|AOF|RDB/i.test(refusal)) return { state: 'sound' };
      const named = parts.findLast((part) => said.includes(basename(part)));
      return damaged(/manifest file/i.test(refusal) ? index : (named ?? parts[0] ?? index));
    }
    if (soundBytes >= bytes.length) return { state: 'sound' };
    // To Redis, a length that was damaged in the middle looks like an unfinished end.
    const losesWrites = /\r\nEXEC\r\n/i.test(bytes.toString('latin1', soundBytes));
    return losesWrites ? damaged(last) : { state: 'torn', file: last, soundBytes };
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
}

function lengthWithoutZeros(bytes: Buffer): number {
  const length = bytes.findLastIndex((byte) => byte !== 0) + 1;
  const hasSnapshot = /^(REDIS|VALKEY)/.test(bytes.toString('latin1', 0, 6));
  return hasSnapshot && bytes.length - length <= CHECKSUM_BYTES ? bytes.length : length;
}

/** Redis cuts an unfinished last write off by itself. */
async function tryToLoad(folder: string, server: string): Promise<{ hasStarted: boolean; said: string }> {
  const settings = ['--port', '0', '--unixsocket', 'trial.sock', '--appendonly', 'yes', '--save', ''];
  const trial = execa(server, settings, { cwd: folder, all: true, stdin: 'ignore', reject: false });
  let said = '';
  for await (const line of trial.iterable({ from: 'all' })) {
    if (!/ready to accept/i.test(line)) {
      if (!/DB loaded from|Done loading/.test(line)) said += `${line}\n`;
      continue;
    }
    trial.kill('SIGKILL');
    break;
  }
  return { hasStarted: (await trial).signal === 'SIGKILL', said };
}

/** Redis would take zeros that happen to fill up a value for that value. */
export function endsInZero(folder: string): boolean {
  const last = filesIn(folder)?.parts.at(-1);
  return last !== undefined && existsSync(last) && readFileSync(last).at(-1) === 0;
}

/** Says what it did. */
export async function cutTornEnd(
  { file, soundBytes }: { file: string; soundBytes: number },
  backups: string,
): Promise<string> {
  makePrivateFolder(backups);
  const copy = join(backups, `${basename(file)}.${new Date().toISOString().replaceAll(':', '')}`);
  await writeFileAtomic(copy, await readFile(file), { mode: 0o600 });
  await truncate(file, soundBytes);
  return `${file} ended in an unfinished write, as after a power cut. That was removed, and ${copy} is the file as it was`;
}
