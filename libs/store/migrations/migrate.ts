import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import writeFileAtomic from 'write-file-atomic';
import { heartbeatSchema, isBeating } from '../../domain/heartbeat.ts';
import { makePrivateFolder } from '../../runtime/state-paths.ts';
import { errorText } from '../../text/error-text.ts';
import { connect, untilReady } from '../connect.ts';
import { FORMAT_VERSION, KEY_PREFIX, keys, OtherFormatError } from '../keys.ts';
import { toFormat2 } from './format-2.ts';

/** Reads the data, and gives the commands that turn it into the next format. It knows no schema of today's. */
type Migration = (redis: Redis, storedKeys: string[]) => Promise<string[][]>;

/** The first takes format 1. */
const MIGRATIONS: Migration[] = [toFormat2];

/** Longer than a killed process's heartbeat lasts. */
const PATIENCE_MS = 25_000;
const PAUSE_MS = 250;
const STEP_TIMEOUT_MS = 120_000;

interface Options {
  url: string;
  backupFolder: string;
  log: Logger;
}

/**
 * Brings Redis to this release's format, or fails and changes nothing. Each step is one Redis transaction that also
 * sets the format, so a kill leaves one format or the next, and of processes that start together only one does it.
 */
export async function migrate(shared: Redis, options: Options): Promise<void> {
  if (Number(await shared.get(keys.format)) === FORMAT_VERSION) return;
  // WATCH belongs to a connection, and lapses with it.
  const redis = connect(options.url, { commandTimeout: STEP_TIMEOUT_MS, retryStrategy: null });
  try {
    await untilReady(redis, options.url, PATIENCE_MS);
    for (const deadline = Date.now() + PATIENCE_MS; ; ) {
      const outcome = await takeStep(redis, options);
      if (outcome === 'current') return;
      if (outcome === 'again') continue;
      if (Date.now() > deadline) throw new Error(`the stored data must be upgraded, but ${outcome.obstacle}`);
      await sleep(PAUSE_MS);
    }
  } finally {
    redis.disconnect();
  }
}

async function takeStep(
  redis: Redis,
  { backupFolder, log }: Options,
): Promise<'current' | 'again' | { obstacle: string }> {
  await redis.unwatch();
  await redis.watch(keys.format, keys.heartbeats);
  const storedKeys = (await redis.scanStream({ match: `${KEY_PREFIX}:*`, count: 1000 }).toArray()).flat() as string[];
  const stamp = await redis.get(keys.format);
  if (stamp === null && storedKeys.length === 0) {
    await redis.set(keys.format, FORMAT_VERSION, 'NX');
    return 'again';
  }
  // Format 1 went on without its stamp after Redis had lost its data.
  const format = Number(stamp ?? 1);
  if (format === FORMAT_VERSION) return 'current';
  const migration = MIGRATIONS[format - 1];
  if (!migration) throw new OtherFormatError(stamp ?? format);

  const running = await runningServices(redis);
  if (running) return { obstacle: `an older release still runs on it (${running}). Stop that on every machine first` };
  await redis.watch([keys.format, ...storedKeys]);
  const commands = await migration(redis, storedKeys);
  if (Number((await redis.get(keys.format)) ?? 1) !== format) return 'again';
  let backup: string;
  try {
    backup = await writeBackup(redis, storedKeys, backupFolder, format);
  } catch (error) {
    // Under compose, only one service has a folder for it.
    return { obstacle: `its backup cannot be written: ${errorText(error)}` };
  }

  const results = await redis.multi([...commands, ['set', keys.format, String(format + 1)]]).exec();
  if (!results) return { obstacle: 'something else keeps writing to it' };
  log.info(`the stored data was upgraded to format ${format + 1}; its backup is ${backup}`);
  return 'again';
}

/** A process beats only on data of its own format, so any that does is older than this one. */
async function runningServices(redis: Redis): Promise<string> {
  const beats = (await redis.hvals(keys.heartbeats)).map((stored) => heartbeatSchema.parse(JSON.parse(stored)));
  const names = beats
    .filter((beat) => isBeating(beat, Date.now()))
    .map(({ service, runner }) => (runner ? `runner ${runner}` : service));
  return [...new Set(names)].sort().join(', ');
}

const REMOVE_OURS = `for _, key in ipairs(redis.call('KEYS', '${KEY_PREFIX}:*')) do redis.call('DEL', key) end`;

/**
 * Writes the commands that put these keys back as they are, and returns the file. It is in Redis's own protocol, so it
 * can be piped into a running server or be a stopped one's append-only file, and going back needs no code of ours.
 */
async function writeBackup(redis: Redis, storedKeys: string[], folder: string, format: number): Promise<string> {
  makePrivateFolder(folder);
  const restores = await Promise.all(
    [...new Set(storedKeys)].map(async (key) => {
      const [dump, lifetimeMs] = await Promise.all([redis.dumpBuffer(key), redis.pttl(key)]);
      return dump ? [['RESTORE', key, String(Math.max(lifetimeMs, 0)), dump]] : [];
    }),
  );
  const commands = [['MULTI'], ['EVAL', REMOVE_OURS, '0'], ...restores.flat(), ['EXEC']];
  const file = join(folder, `format-${format}.aof`);
  await writeFileAtomic(file, Buffer.concat(commands.flatMap(encode)), { mode: 0o600 });
  return file;
}

function encode(words: (string | Buffer)[]): Buffer[] {
  const parts = words.flatMap((word) => [`$${Buffer.byteLength(word)}\r\n`, word, '\r\n']);
  return [`*${words.length}\r\n`, ...parts].map((part) => Buffer.from(part));
}
