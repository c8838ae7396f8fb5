import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../libs/config/schema.ts';
import { findProgram } from '../../../libs/machine/programs.ts';
import type { Installation } from '../../../libs/runtime/installation.ts';
import { ensureSecretFile, readSecretFile } from '../../../libs/runtime/secret-file.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';
import { cutTornEnd, endsInZero, examineData } from './append-only-file.ts';
import { openSocket } from './control-socket.ts';

export const NO_REDIS_PROGRAM = 'neither redis-server nor valkey-server is on PATH';
const REVIVE_PAUSE_MS = 1000;
const SHUTDOWN_WAIT_MS = 30_000;

export interface PrivateRedis {
  /** What had to be mended. */
  notes: string[];
  stop(): Promise<void>;
}

/** Keeps a Redis running on a Unix socket under the state root. One that outlived a killed daemon is reused. */
export async function supervisePrivateRedis(config: Config, onError: (error: unknown) => void): Promise<PrivateRedis> {
  const notes: string[] = [];
  let isStopping = false;
  let reviving: Promise<void> = Promise.resolve();

  // An idle connection closes when the server dies, whoever its parent is.
  function watch(socket: Socket): void {
    socket.resume().once('close', () => {
      reviving = revive();
    });
  }

  async function revive(): Promise<void> {
    while (!isStopping) {
      try {
        return watch(await ensureRunning(config, notes));
      } catch (error) {
        onError(error);
        await sleep(REVIVE_PAUSE_MS);
      }
    }
  }

  watch(await ensureRunning(config, notes));
  return {
    notes,
    async stop(): Promise<void> {
      isStopping = true;
      await reviving;
      await stopPrivateRedis(config);
    },
  };
}

export async function stopPrivateRedis({ state }: Installation): Promise<void> {
  const paths = statePaths(state.root);
  const socket = await openSocket(paths.redisSocket);
  if (!socket) return;
  socket.resume().write(`AUTH ${readSecretFile(paths.redisPassword)}\r\nSHUTDOWN\r\n`);
  await new Promise((resolve) => socket.once('close', resolve).setTimeout(SHUTDOWN_WAIT_MS, () => socket.destroy()));
}

async function ensureRunning(config: Config, notes: string[]): Promise<Socket> {
  const paths = statePaths(config.state.root);
  let server: ChildProcess | undefined;
  for (; ; await sleep(10)) {
    const socket = await openSocket(paths.redisSocket);
    if (socket) {
      if (await hasLoaded(socket, ensureSecretFile(paths.redisPassword))) return socket;
      socket.destroy();
      continue;
    }
    const hasExited = server !== undefined && (server.exitCode !== null || server.signalCode !== null);
    if (server && !hasExited) continue;
    const program = findRedisProgram();
    if (!program) throw new Error(`${NO_REDIS_PROGRAM}; install one, or set redis.url`);
    if (hasExited || endsInZero(paths.redisData)) {
      const data = await examineData(paths.redisData, program);
      if (data.state === 'damaged') throw new Error(`${data.problem}: ${data.fix}`);
      if (data.state === 'torn') notes.push(await cutTornEnd(data, paths.backups));
      else if (hasExited) throw new Error(`the private Redis exited at once; see ${paths.redisLog}`);
    }
    server = await launch(program, writeRedisConfig(config));
  }
}

/** Redis listens before it has read its data, and exits if it cannot. One that is merely slow to answer counts as up. */
function hasLoaded(socket: Socket, password: string): Promise<boolean> {
  return new Promise((resolve) => {
    let answers = '';
    socket.on('data', (bytes) => {
      answers += bytes;
      if (answers.split('\r\n').length > 2) resolve(!answers.includes('-LOADING'));
    });
    socket.once('close', () => resolve(false)).write(`AUTH ${password}\r\nPING\r\n`);
    setTimeout(() => resolve(true), SHUTDOWN_WAIT_MS).unref();
  });
}

/** In a file, so that the password is in no process's arguments. */
function writeRedisConfig(config: Config): string {
  const paths = statePaths(config.state.root);
  for (const folder of [paths.redisData, dirname(paths.redisSocket), dirname(paths.redisLog)])
    makePrivateFolder(folder);
  const settings = {
    port: '0',
    unixsocket: paths.redisSocket,
    unixsocketperm: '600',
    requirepass: ensureSecretFile(paths.redisPassword),
    dir: paths.redisData,
    logfile: paths.redisLog,
    appendonly: 'yes',
    appendfsync: 'always',
    // Otherwise Redis cuts the file wherever it stops making sense, and keeps no copy.
    'aof-load-truncated': 'no',
    'maxmemory-policy': 'noeviction',
    save: '',
    // Its housekeeping, ten times a second by default, is half of its idle CPU.
    hz: '2',
  };
  const file = join(paths.redisData, 'redis.conf');
  const lines = Object.entries(settings).map(([name, value]) => `${name} ${JSON.stringify(value)}\n`);
  writeFileSync(file, lines.join(''), { mode: 0o600 });
  return file;
}

async function launch(program: string, configFile: string): Promise<ChildProcess> {
  // Detached, so that Ctrl-C reaches only the daemon, which stops Redis last.
  const server = spawn(program, [configFile], { detached: true, stdio: 'ignore', env: { PATH: process.env.PATH } });
  await once(server, 'spawn');
  return server;
}

export function findRedisProgram(): string | undefined {
  return findProgram('redis-server') ?? findProgram('valkey-server');
}
