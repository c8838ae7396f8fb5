import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { RUN_HEADER, type RunPolicy, readPolicy, refusalSchema } from '../../../libs/sandbox/gateway/policy.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import type { Runner } from '../runner.ts';

/** The gateway vouches for it. */
export type Caller = Pick<RunPolicy, 'itemId' | 'purpose'> & { runId: string };
export type Route = (
  runner: Runner,
  caller: Caller,
  request: IncomingMessage,
  response: ServerResponse,
) => Promise<void>;

/** Answers what the gateway passes on, by the first step of its path. */
export function routeServer(runner: Runner, routes: Record<string, Route>): Server {
  return createServer({ requestTimeout: 0 }, async (request, response) => {
    try {
      const runId = request.headers[RUN_HEADER];
      if (typeof runId !== 'string') return void response.end(await noteRefusals(runner, await json(request)));
      const [policy, route] = [readPolicy(runner.gateway.folder, runId), routes[request.url?.split(/[/?]/)[1] ?? '']];
      if (!policy || !route) response.writeHead(404).end('the-loop: this run has no such route\n');
      else await route(runner, { runId, itemId: policy.itemId, purpose: policy.purpose }, request, response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else response.writeHead(500).end(`the-loop: ${errorText(error)}\n`);
    }
  });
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
