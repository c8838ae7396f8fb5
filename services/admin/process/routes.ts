import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import {
  criticRoundSchema,
  type ProcessRequest,
  type ProcessResult,
  processResultSchema,
} from '../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../libs/domain/process/state.ts';
import { type Standing, standingSchema } from '../../../libs/domain/process/state.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { isNoUsage, usageSchema } from '../../../libs/domain/usage.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { riskTier } from '../../../libs/process/engine/risk.ts';
import { standingText } from '../../../libs/process/words/assignment.ts';
import { awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import type { Api } from '../api.ts';
import { ApiError } from '../api.ts';
import { askDispatcher } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { findWorkItem } from '../work-items/find.ts';

const ANSWER_WAIT_MS = 45_000;
const forAgents = { openTo: 'agents' } as const;
const response = { 200: processResultSchema };

const target = z.object({
  ref: z.string().optional(),
  workItem: z.string().optional().describe('The spec id, such as issue-15. Enough while only one repository has it.'),
  repository: z.string().optional().describe('The owner/repo that `workItem` is in.'),
});
type Target = z.infer<typeof target>;

const byPerson = target.extend({
  reason: z.string().max(2000).default(''),
  // The name goes into comments.
  actor: z
    .string()
    .default('')
    .overwrite((name) => name.replace(/[^\p{L}\p{N}._-]+/gu, '_').slice(0, 64) || 'operator'),
});

class NotWalkingError extends ApiError {}

/** Skip and force are closed to a session's token. */
export function processRoutes(api: Api, context: ServiceContext): void {
  const { store, lanes } = context;

  async function ask(queue: (transaction: Transaction, requestId: string) => void): Promise<ProcessResult> {
    const requestId = randomUUID();
    const transaction = store.transaction();
    queue(transaction, requestId);
    await transaction.commit();
    const answer = await awaitAnswer(store, requestId, { answer: processResultSchema, waitMs: ANSWER_WAIT_MS });
    if (!answer) throw new ApiError(504, 'no answer yet; the request is queued, and `graph status` shows its effect');
    return answer;
  }

  async function submit(caller: Caller, named: Target, request: ProcessRequest): Promise<ProcessResult> {
    const { itemId } = await findWalking(context, caller, named);
    return ask((transaction, requestId) =>
      lanes.inbox.append(transaction, itemId, { type: 'process', news: { kind: 'request', requestId, request } }),
    );
  }

  async function claim(caller: Caller, named: Target & { node?: string }): Promise<ProcessResult> {
    const { itemId, record, walked } = await findWalking(context, caller, named);
    const runner = record.session?.runner;
    if (!runner) throw new ApiError(409, `${formatRef(record.item)} has no session, so no checkout to judge`);
    const node = named.node ?? walked.state.node;
    const answer = await ask((transaction, requestId) =>
      lanes.inspections(runner).append(transaction, runner, { kind: 'gate', itemId, requestId, node }),
    );
    return { ...answer, node };
  }

  api.get(
    '/graph/status',
    { config: forAgents, schema: { querystring: target, response: { 200: standingSchema } } },
    async ({ caller, query }): Promise<Standing> => {
      const { record, walked } = await findWalking(context, caller, query);
      const { state, policy, phase } = walked;
      const ref = formatRef(record.item);
      return { ref, phase, state, riskTier: riskTier(state, policy), assignment: standingText(state, policy) };
    },
  );

  api.post(
    '/graph/complete',
    { config: forAgents, schema: { body: target.extend({ node: z.string().optional() }), response } },
    ({ caller, body }) =>
      claim(caller, body).catch((error: unknown): ProcessResult => {
        if (!(error instanceof NotWalkingError)) throw error;
        return {
          status: 'refused',
          reason: 'not-started',
          messages: [error.message],
          node: body.node ?? '',
          currentNode: '',
        };
      }),
  );

  api.post(
    '/graph/round',
    { config: forAgents, schema: { body: target.extend({ findings: z.array(z.string()).max(1000) }), response } },
    ({ caller, body }) => submit(caller, body, { verb: 'self-round', findings: body.findings }),
  );

  api.post(
    '/graph/critic-round',
    { config: forAgents, schema: { body: target.extend({ round: criticRoundSchema, usage: usageSchema }), response } },
    async ({ caller, body: { round, usage, ...named } }): Promise<ProcessResult> => {
      const { itemId, record } = await findWorkItem(store, caller, named.ref);
      if (!isNoUsage(usage))
        await askDispatcher(context, itemId, { action: { verb: 'spend', usage }, actor: caller.role });
      if (!record.process) return { status: 'ignored', reason: 'not-started', messages: [] };
      return submit(caller, named, { ...round, verb: 'critic-round' });
    },
  );

  api.post(
    '/graph/skip',
    { schema: { body: byPerson.extend({ nodes: z.array(z.string()).min(1) }), response } },
    ({ caller, body }) =>
      submit(caller, body, { verb: 'skip', by: body.actor, nodes: body.nodes, reason: body.reason }),
  );

  api.post(
    '/graph/force',
    { schema: { body: byPerson.extend({ toNode: z.string() }), response } },
    ({ caller, body }) => submit(caller, body, { verb: 'force', by: body.actor, to: body.toNode, reason: body.reason }),
  );
}

async function findWalking(
  context: ServiceContext,
  caller: Caller,
  named: Target,
): Promise<{ itemId: string; record: WorkItemRecord; walked: Walked }> {
  if (!context.config().routing.graph.enabled) throw new NotWalkingError(409, 'routing.graph.enabled is false');
  const ref = named.ref ?? (caller.role === 'operator' ? await deriveRef(context, named) : undefined);
  const { itemId, record } = await findWorkItem(context.store, caller, ref);
  const { process: walked, item } = record;
  if (!walked) throw new NotWalkingError(409, `${formatRef(item)} is not walking the process`);
  if (named.workItem !== undefined && named.workItem !== walked.state.id)
    throw new ApiError(400, `the id of ${formatRef(item)} is ${walked.state.id}, not ${named.workItem}`);
  return { itemId, record, walked };
}

async function deriveRef({ store }: ServiceContext, { workItem, repository }: Target): Promise<string | undefined> {
  if (workItem === undefined) return undefined;
  const refs = [...(await store.records.all()).values()]
    .filter(({ process }) => process?.state.id === workItem)
    .filter(({ item }) => !repository || `${item.owner}/${item.repo}`.toLowerCase() === repository.toLowerCase())
    .map(({ item }) => formatRef(item));
  if (refs.length > 1) throw new ApiError(400, `${workItem} could be ${refs.join(' or ')}; name one with --ref`);
  if (!refs[0])
    throw new NotWalkingError(404, `no ${workItem} is walking the process${repository ? ` in ${repository}` : ''}`);
  return refs[0];
}
