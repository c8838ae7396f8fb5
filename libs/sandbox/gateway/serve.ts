import { statSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import pLimit from 'p-limit';
import { errorText } from '../../text/error-text.ts';
import { call } from './outbound.ts';
import {
  controlSocket,
  isOpen,
  listenAt,
  listRuns,
  type Refusal,
  type RunPolicy,
  runnerSocket,
  runSocket,
} from './policy.ts';
import { runServer } from './serve-run.ts';

const TICK_MS = 500;
/** While the folder is unchanged, the runs are looked at only this often. */
const LOOK_MS = 5000;
/** How long the runner that started us has to connect. */
const GRACE_MS = 15_000;
/** For one run, and for those that wait for a runner. */
const [MOST_REFUSALS, MOST_UNREPORTED] = [100, 5000];

interface Listener {
  server: Server;
  isOurs(): boolean;
  connections: Set<Socket>;
}

async function listen(server: Server, path: string): Promise<Listener> {
  const connections = new Set<Socket>();
  server.on('connection', (socket: Socket) => connections.add(socket.once('close', () => connections.delete(socket))));
  return { server, connections, isOurs: await listenAt(server, path) };
}

function hangUp({ server, connections }: Listener): void {
  server.close();
  for (const connection of connections) connection.destroy();
}

/**
 * Serves the open runs of a folder, for as long as there is one or a runner is connected. A gateway that starts takes
 * all sockets over. The one before it finishes the requests that it has, and then ends.
 */
export async function serveGateway(folder: string): Promise<void> {
  const runs = new Map<string, Listener>();
  let unreported: { runner: string; refusal: Refusal }[] = [];
  let lookedAt = 0;
  let graceEndsAt = Date.now() + GRACE_MS;

  function serveRun(runId: string): Promise<Listener> {
    const refused = new Set<string>();
    const onRefused = ({ runner, itemId, quietHosts, quietOnce }: RunPolicy, host: string): void => {
      const isQuiet = quietHosts.includes(host) || (quietOnce.includes(host) && !refused.has(`${host} true`));
      if (refused.has(`${host} ${isQuiet}`) || refused.size >= MOST_REFUSALS || unreported.length >= MOST_UNREPORTED)
        return;
      refused.add(`${host} ${isQuiet}`);
      unreported.push({ runner, refusal: { itemId, host, isQuiet } });
    };
    return listen(runServer({ folder, runId, onRefused }), runSocket(folder, runId));
  }

  /** Opening a run, closing one and taking over all change the folder. Its time is coarser than the clock. */
  function isDue(): boolean {
    const changedAt = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    return changedAt > lookedAt - TICK_MS || Math.abs(Date.now() - lookedAt) > LOOK_MS || !control.server.listening;
  }

  async function followRuns(): Promise<void> {
    lookedAt = Date.now();
    const open = listRuns(folder).filter((runId) => isOpen(folder, runId));
    const isInCharge = control.isOurs();
    for (const [runId, run] of runs) {
      if (open.includes(runId) && (run.isOurs() || (!isInCharge && run.connections.size > 0))) continue;
      hangUp(run);
      runs.delete(runId);
    }
    for (const runId of isInCharge ? open.filter((id) => !runs.has(id)) : []) {
      await serveRun(runId).then(
        (run) => runs.set(runId, run),
        (error: unknown) => console.error(`cannot serve ${runId}: ${errorText(error)}`),
      );
    }
    // Runners then connect to our successor.
    if (!isInCharge) hangUp(control);
  }

  /** What a runner that is away has missed is tried again. */
  async function report(): Promise<void> {
    for (const runner of new Set(unreported.map((each) => each.runner))) {
      const news = unreported.filter((each) => each.runner === runner);
      const refusals = news.map(({ refusal }) => refusal);
      await call(runnerSocket(folder, runner), '/refused', refusals).then(
        () => {
          unreported = unreported.filter((each) => !news.includes(each));
        },
        () => {},
      );
    }
  }

  const inTurn = pLimit(1);
  // A runner keeps one connection open and silent, and asks on others when it has opened a run.
  const server = createServer({ headersTimeout: 0, requestTimeout: 0 }, async (_request, response) => {
    graceEndsAt = 0;
    await inTurn(followRuns);
    response.end();
  });
  const control = await listen(server, controlSocket(folder));
  do {
    if (isDue()) await inTurn(followRuns);
    await Promise.all([setTimeout(TICK_MS), report()]);
  } while (runs.size > 0 || control.connections.size > 0 || (control.isOurs() && Date.now() < graceEndsAt));
}
