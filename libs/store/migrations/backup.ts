import { join } from 'node:path';
import type { Redis } from 'ioredis';
import writeFileAtomic from 'write-file-atomic';
import { makePrivateFolder } from '../../runtime/state-paths.ts';
import { KEY_PREFIX } from '../keys.ts';

const REMOVE_OURS = `for _, key in ipairs(redis.call('KEYS', '${KEY_PREFIX}:*')) do redis.call('DEL', key) end`;

/**
 * Writes the commands that put these keys back as they are, and returns the file. It is in Redis's own protocol, so it
 * can be piped into a running server or be a stopped one's append-only file, and going back needs no code of ours.
 */
export async function writeBackup(redis: Redis, storedKeys: string[], folder: string, format: number): Promise<string> {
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
