import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import { lock } from 'proper-lockfile';
import { type Status, statusSchema } from '../../../libs/api/status.ts';
import type { Installation } from '../../../libs/runtime/installation.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';
import { CliError } from '../cli-error.ts';
import { openSocket } from './open-socket.ts';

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
