import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { settingsFor } from '../../../libs/config/settings.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import {
  listenAt,
  RUN_HEADER,
  type RunPolicy,
  readPolicy,
  refusalSchema,
  runnerSocket,
  writePolicy,
} from '../../../libs/sandbox/gateway/policy.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import type { Runner } from '../runner.ts';
import { verbsUrl } from './runs.ts';

/** The gateway vouches for it. */
export type Caller = Pick<RunPolicy, 'itemId' | 'purpose'> & { runId: string };
export type Route = (
  runner: Runner,
  caller: Caller,
  request: IncomingMessage,
  response: ServerResponse,
) => Promise<void>;

const CHECK_MS = 500;

/** Answers what the gateway passes on, by the first step of its path. Keeps it running, and its runs in step with the config. */
export async function serveRoutes(runner: Runner, routes: Record<string, Route>): Promise<{ stop(): void }> {
  const { gateway, log } = runner;
  // The folder's path is reached through /proc, and only Linux confines agents.
  if (process.platform !== 'linux') return { stop: () => {} };
  const server = createServer({ requestTimeout: 0 }, async (request, response) => {
    try {
      const runId = request.headers[RUN_HEADER];
      if (typeof runId !== 'string') return void response.end(await noteRefusals(runner, await json(request)));
      const [policy, route] = [readPolicy(gateway.folder, runId), routes[request.url?.split(/[/?]/)[1] ?? '']];
      if (!policy || !route) response.writeHead(404).end('the-loop: this run has no such route\n');
      else await route(runner, { runId, itemId: policy.itemId, purpose: policy.purpose }, request, response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else response.writeHead(500).end(`the-loop: ${errorText(error)}\n`);
    }
  });
  await listenAt(server, runnerSocket(gateway.folder, runner.name));
  for (const [runId, { purpose }] of gateway.runs())
    if (purpose === 'command' || purpose === 'critic') gateway.close(runId);

  let [followed, isChecking]: [unknown, boolean] = [undefined, false];
  async function check(): Promise<void> {
    const config = runner.config();
    if (!gateway.isRunning && gateway.runs().length > 0) await gateway.serveRuns();
    if (config !== followed) await followConfig(runner);
    followed = config;
  }
  const timer = setInterval(async () => {
    if (isChecking) return;
    isChecking = true;
    await check().catch((error: unknown) => log.warn(errorText(error)));
    isChecking = false;
  }, CHECK_MS);
  return {
    stop(): void {
      clearInterval(timer);
      server.close().closeAllConnections();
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
    if (gateway.isOpen(runId)) writePolicy(gateway.folder, runId, { ...policy, allowHosts, verbs });
  }
}

/** The gateway names each host once for a run. */
async function noteRefusals({ store, lanes, audit }: Runner, body: unknown): Promise<undefined> {
  const refusals = refusalSchema.array().parse(body);
  const transaction = store.transaction();
  for (const itemId of new Set(refusals.map((refusal) => refusal.itemId))) {
    const record = await store.records.get(itemId);
    if (!record) continue;
    const own = refusals.filter((refusal) => refusal.itemId === itemId);
    for (const { host } of own)
      audit.within(transaction, auditEvent('sandbox.host_refused', { work_item: formatRef(record.item), host }));
    const hosts = own.flatMap(({ host, isQuiet }) => (isQuiet ? [] : [host]));
    const outcome = { kind: 'hosts-refused', hosts } as const;
    if (hosts.length > 0)
      lanes.inbox.append(transaction, itemId, { type: 'outcome', generation: record.generation, outcome });
  }
  await transaction.commit();
}
