import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DEFAULT_PLATFORM } from '../platform/registry.ts';

// The kernel's limit is 104 bytes on macOS and 108 on Linux.
const LONGEST_SOCKET_PATH = 100;

export interface StatePaths {
  run: string;
  adminToken: string;
  redisPassword: string;
  platformToken: string;
  webhookSecret: string;
  /** Taken before the stored data is upgraded. */
  backups: string;
  redisData: string;
  redisSocket: string;
  daemonSocket: string;
  daemonLog: string;
  redisLog: string;
  /** One folder for each session's prompt file and hook output. */
  sessions: string;
  /** Put first on an agent's PATH. */
  bin: string;
}

export function statePaths(root: string): StatePaths {
  const run = join(root, 'run');
  const fits = Buffer.byteLength(join(run, 'daemon.sock')) <= LONGEST_SOCKET_PATH;
  const digest = createHash('sha256').update(root).digest('hex').slice(0, 16);
  const sockets = fits ? run : `/tmp/the-loop-${process.getuid?.()}-${digest}`;
  return {
    run,
    adminToken: join(run, 'admin-token'),
    redisPassword: join(run, 'redis-password'),
    platformToken: join(run, `${DEFAULT_PLATFORM.name}-token`),
    webhookSecret: join(run, 'webhook-secret'),
    backups: join(run, 'backups'),
    redisData: join(root, 'redis'),
    redisSocket: join(sockets, 'redis.sock'),
    daemonSocket: join(sockets, 'daemon.sock'),
    daemonLog: join(root, 'logs', 'the-loop.log'),
    redisLog: join(root, 'logs', 'redis.log'),
    sessions: join(root, 'agents'),
    bin: join(run, 'bin'),
  };
}

/** Makes a folder that only we can enter and that git ignores, as the state root may sit in a repository. */
export function makePrivateFolder(path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (mkdirSync(path, { recursive: true, mode: 0o700 })) writeFileSync(join(path, '.gitignore'), '*\n');
  const user = process.getuid?.();
  if (user && lstatSync(path).uid !== user) throw new Error(`${path} belongs to another user`);
}
