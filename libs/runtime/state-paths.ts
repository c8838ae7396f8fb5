import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Config } from '../config/schema.ts';

// The kernel's limit is 104 bytes on macOS and 108 on Linux.
export const LONGEST_SOCKET_PATH = 100;

const UNDER_ROOT = {
  run: 'run',
  adminToken: 'run/admin-token',
  redisPassword: 'run/redis-password',
  /** Holds the path of the compose stack's `.env`. */
  composeEnv: 'run/compose-env',
  /** Put first on an agent's PATH. */
  bin: 'run/bin',
  /** Taken before the stored data is upgraded. */
  backups: 'run/backups',
  redisData: 'redis',
  daemonLog: 'logs/the-loop.log',
  redisLog: 'logs/redis.log',
  /** One folder for each session's prompt file and hook output. */
  sessions: 'agents',
  /** The HOME of each work item's confined agent. */
  homes: 'agents/.homes',
};

export function statePaths(root: string): typeof UNDER_ROOT & { redisSocket: string; daemonSocket: string } {
  const paths = Object.fromEntries(
    Object.entries(UNDER_ROOT).map(([name, path]) => [name, join(root, path)]),
  ) as typeof UNDER_ROOT;
  const fits = Buffer.byteLength(join(paths.run, 'daemon.sock')) <= LONGEST_SOCKET_PATH;
  const digest = createHash('sha256').update(root).digest('hex').slice(0, 16);
  const sockets = fits ? paths.run : `/tmp/the-loop-${process.getuid?.()}-${digest}`;
  return { ...paths, redisSocket: join(sockets, 'redis.sock'), daemonSocket: join(sockets, 'daemon.sock') };
}

/** The server on which agents are started. Our own has a name, not a path, so that a ticket may show it. */
export function tmuxSocket({ routing, state }: Config): string {
  return routing.tmux.socket ?? `the-loop-${createHash('sha256').update(state.root).digest('hex').slice(0, 8)}`;
}

/** The server of a session's pane. One that names none was made by an earlier release, or by the Python tool. */
export function tmuxSocketOf(
  config: Config,
  session: { tmuxName?: string; socket?: string; activity?: string },
): string {
  if (!session.tmuxName || session.activity === 'hibernated') return tmuxSocket(config);
  return session.socket ?? config.routing.tmux.socket ?? 'default';
}

/** Makes a folder that only we can enter and that git ignores, as the state root may sit in a repository. */
export function makePrivateFolder(path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (mkdirSync(path, { recursive: true, mode: 0o700 })) writeFileSync(join(path, '.gitignore'), '*\n');
  const user = process.getuid?.();
  if (user && lstatSync(path).uid !== user) throw new Error(`${path} belongs to another user`);
}
