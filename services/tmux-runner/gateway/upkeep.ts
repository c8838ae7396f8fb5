import type { Server } from 'node:http';
import { settingsFor } from '../../../libs/config/settings.ts';
import { agentOf } from '../../../libs/domain/session-state.ts';
import { connectTo, listenAt, readPolicy, runnerSocket, writePolicy } from '../../../libs/sandbox/gateway/policy.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import type { Runner } from '../runner.ts';
import { type Route, routeServer } from './routes.ts';
import { hasEnded, removeRun, verbsUrl } from './runs.ts';

const CHECK_MS = 500;
/** Also how long a new run has to become an agent. */
const SWEEP_MS = 5 * 60_000;

/** Serves the routes. Keeps the gateway running, and its runs in step with the config and with tmux. */
export async function serveRoutes(runner: Runner, routes: Record<string, Route>): Promise<{ stop(): void }> {
  const { gateway, log } = runner;
  // Sockets are reached through /proc, and only Linux confines agents.
  if (process.platform !== 'linux') return { stop: () => {} };
  const path = runnerSocket(gateway.folder, runner.name);
  const servers: Server[] = [];
  let isOurs = (): boolean => false;
  let [followed, sweptAt, isChecking, lastError]: [unknown, number, boolean, string?] = [undefined, 0, false];

  /** Unless another process of this runner answers there. */
  async function listen(): Promise<void> {
    if (isOurs() || (await connectTo(path).catch(() => undefined))?.destroy()) return;
    for (const [runId, { purpose }] of servers.length === 0 ? gateway.runs() : []) {
      if (purpose === 'command' || purpose === 'critic') gateway.close(runId);
    }
    const server = routeServer(runner, routes);
    isOurs = await listenAt(server, path);
    servers.push(server);
  }

  async function check(): Promise<void> {
    const config = runner.config();
    await listen();
    if (!gateway.isRunning && gateway.runs().length > 0) await gateway.serveRuns();
    if (config !== followed) await followConfig(runner);
    followed = config;
    if (Date.now() - sweptAt < SWEEP_MS) return;
    sweptAt = Date.now();
    await closeAbandoned(runner);
  }

  function note(error: unknown): void {
    if (errorText(error) !== lastError) log.warn(errorText(error));
    lastError = errorText(error);
  }

  await listen().catch(note);
  const timer = setInterval(async () => {
    if (isChecking) return;
    isChecking = true;
    await check().catch(note);
    isChecking = false;
  }, CHECK_MS);
  return {
    stop(): void {
      clearInterval(timer);
      for (const server of servers) server.close().closeAllConnections();
      gateway.stop();
    },
  };
}

/** So that a host which the ticket was told to allow opens for the agent that is waiting for it. */
async function followConfig(runner: Runner): Promise<void> {
  const { gateway, store } = runner;
  for (const [runId, policy] of gateway.runs()) {
    const record = await store.records.get(policy.itemId).catch(() => undefined);
    const allowHosts = record ? settingsFor(runner.config(), record.item).sandbox.allowHosts : policy.allowHosts;
    const verbs = policy.verbs && { ...policy.verbs, url: verbsUrl(runner) };
    // It may have been closed, or granted a host, while the record was read.
    const latest = readPolicy(gateway.folder, runId);
    if (latest) writePolicy(gateway.folder, runId, { ...latest, allowHosts, verbs });
  }
}

/** A crash in a spawn, or an agent that outlived its session, leaves a run that nobody closes, and its keys. */
async function closeAbandoned(runner: Runner): Promise<void> {
  const { gateway, store } = runner;
  for (const [runId, { itemId, purpose, openedAt }] of gateway.runs()) {
    if (purpose !== 'agent' || Date.now() - openedAt < SWEEP_MS) continue;
    const state = await store.sessions.get(itemId);
    if ((!state || agentOf(state)?.epoch !== runId) && (await hasEnded(runner, runId))) await removeRun(runner, runId);
  }
}
