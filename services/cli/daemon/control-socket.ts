import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, lstatSync, openSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { devNull } from 'node:os';
import { dirname } from 'node:path';
import { lock } from 'proper-lockfile';
import { z } from 'zod';
import { type Status, statusSchema } from '../../../libs/api/status.ts';
import type { LoadedConfig } from '../../../libs/config/load-config.ts';
import type { Installation } from '../../../libs/runtime/installation.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';
import { CliError } from '../cli-error.ts';

// The daemon is alive exactly while this socket answers, so no stale pid can get a stranger signalled.

type Request = 'status' | 'stop';

const ANSWER_WAIT_MS = 45_000;

/** Undefined when no daemon runs. A `stop` returns once the daemon has exited. */
export async function askDaemon({ state }: Installation, request: Request): Promise<Status | undefined> {
  const socket = await openSocket(statePaths(state.root).daemonSocket);
  if (!socket) return undefined;
  let answer = '';
  socket.setEncoding('utf8').on('data', (text: string) => {
    answer += text;
  });
  socket.write(request);
  await new Promise((resolve, reject) => {
    socket.once('close', resolve).setTimeout(ANSWER_WAIT_MS, () => {
      reject(new CliError(1, `failed: the daemon did not answer within ${ANSWER_WAIT_MS / 1000} s`));
      socket.destroy();
    });
  });
  return answer ? statusSchema.parse(JSON.parse(answer)) : undefined;
}

export async function serveControlSocket(
  { state }: Installation,
  daemon: { status(): Promise<Status>; stop(): void },
): Promise<'serving' | 'taken'> {
  const { daemonSocket } = statePaths(state.root);
  makePrivateFolder(dirname(daemonSocket));
  // Two starts at once must not both take the socket for stale.
  const release = await lock(daemonSocket, {
    realpath: false,
    stale: 2000,
    retries: { retries: 50, maxTimeout: 100, minTimeout: 20 },
  });
  try {
    const rival = await openSocket(daemonSocket);
    rival?.destroy();
    if (rival) return 'taken';
    await rm(daemonSocket, { force: true });
    const server = createServer((socket) => {
      socket.on('error', () => {});
      socket.once('data', async (request) => {
        const status = JSON.stringify(await daemon.status());
        if (String(request) === 'stop') socket.write(status, () => daemon.stop());
        else socket.end(status);
      });
    });
    await once(server.listen(daemonSocket), 'listening');
    return 'serving';
  } finally {
    await release();
  }
}

/** What a new daemon tells the `the-loop start` that launched it. */
const startReportSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.enum(['ready', 'already-running']) }),
  z.object({ outcome: z.literal('failed'), error: z.string() }),
]);
export type StartReport = z.infer<typeof startReportSchema>;

/** `off`: only the admin API acts, so that an import is in before the first poll finds old comments. */
export type Intake = 'as-configured' | 'off';

export async function launchDaemon({ config, file }: LoadedConfig, intake: Intake): Promise<StartReport> {
  const { daemonLog } = statePaths(config.state.root);
  const log = openLog(daemonLog);
  const args = [process.argv[1] as string, ...(file ? ['--config', file] : []), 'start', '--foreground'];
  if (intake === 'off') args.push('--no-intake');
  const daemon = spawn(process.execPath, args, { detached: true, cwd: '/', stdio: ['ignore', log, log, 'ipc'] });
  closeSync(log);
  const exited = new Promise((resolve) => daemon.once('exit', resolve));
  const report = await new Promise<StartReport>((resolve) => {
    daemon.once('message', (message) => resolve(startReportSchema.parse(message)));
    daemon.once('disconnect', () => resolve({ outcome: 'failed', error: `it exited; see ${daemonLog}` }));
  });
  // It holds the control socket until it is gone, and would turn away a start that follows at once.
  if (report.outcome === 'failed') await exited;
  if (daemon.connected) daemon.disconnect();
  daemon.unref();
  return report;
}

/** Deliveries do not need the log, so a full disk under it must not keep them from starting. */
function openLog(file: string): number {
  try {
    makePrivateFolder(dirname(file));
    return openSync(file, 'a', 0o600);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
    return openSync(devNull, 'a');
  }
}

/** Undefined when nothing listens there. */
export async function openSocket(path: string): Promise<Socket | undefined> {
  // A long state root has its sockets in /tmp, where another user can get there first.
  const user = process.getuid?.();
  const owner = lstatSync(dirname(path), { throwIfNoEntry: false })?.uid ?? user;
  if (owner !== user && (user !== 0 || path.startsWith('/tmp/the-loop-')))
    throw new CliError(2, `${dirname(path)} belongs to another user, so what listens in it is not trusted`);
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return socket.on('error', () => {});
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ECONNREFUSED' || code === 'ECONNRESET') return undefined;
    throw error;
  }
}
