import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type Settings, settingsFor } from '../../../libs/config/settings.ts';
import { LONGEST_CONTEXT, reviewSchema } from '../../../libs/critics/run-critic.ts';
import type { InboxEvent } from '../../../libs/domain/inbox/inbox-event.ts';
import { processTaskKey, type RunnerTask } from '../../../libs/domain/lookup.ts';
import { type ProcessRequest, type ProcessResult, processResultSchema } from '../../../libs/domain/process/requests.ts';
import { standingSchema, type Walked } from '../../../libs/domain/process/state.ts';
import { isNoUsage, usageSchema } from '../../../libs/domain/usage.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { riskTier } from '../../../libs/process/engine/risk.ts';
import { whyNoRound } from '../../../libs/process/engine/rounds.ts';
import { result } from '../../../libs/process/engine/types.ts';
import { nodeNamed } from '../../../libs/process/graph.ts';
import { standingText } from '../../../libs/process/words/assignment.ts';
import { ask, awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Api, ApiError, forAgents, reads, takes } from '../api.ts';
import { askDispatcher, plainName } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { findWorkItem, type KnownItem } from '../work-items/find.ts';

const ANSWERING = { answer: processResultSchema, waitMs: 45_000 };

const REVIEW = 'review-';
const MOST_WAITING_ROUNDS = 8;

const target = z.object({
  ref: z.string().optional(),
  workItem: z.string().optional().describe('The spec id, such as issue-15. Enough while only one repository has it.'),
  repository: z.string().optional().describe('The owner/repo that `workItem` is in.'),
});
type Target = z.infer<typeof target>;

const byPerson = target.extend({
  reason: z.string().max(2000).default(''),
  actor: z.string().default('').overwrite(plainName),
});

const ROUTES = {
  status: reads('Tell where a work item stands in the process', standingSchema, target),
  complete: takes('Claim a step', target.extend({ node: z.string().optional() }), processResultSchema),
  round: takes('Record a self review', target.extend({ findings: z.array(z.string()).max(1000) }), processResultSchema),
  askReview: takes(
    "Ask for a critic's round. With no `id` in the answer, the work item is not at a step that takes one",
    target.extend({ critic: z.string().max(200), context: z.string().max(LONGEST_CONTEXT) }),
    z.object({ id: z.string().optional() }),
  ),
  review: reads(
    'Wait a while for that round',
    z.object({ review: reviewSchema.optional() }),
    z.object({ id: z.string().startsWith(REVIEW) }),
  ),
  usage: takes('Count what a critic has used outside a round', target.extend({ usage: usageSchema }), z.object({})),
  skip: takes('Skip steps', byPerson.extend({ nodes: z.array(z.string()).min(1) }), processResultSchema),
  force: takes('Move to a step out of turn', byPerson.extend({ toNode: z.string() }), processResultSchema),
};

class NotWalkingError extends ApiError {}

/** Skip and force are closed to a session's token. */
export function processRoutes(api: Api, context: ServiceContext): void {
  const { store, lanes } = context;

  async function submit(caller: Caller, named: Target, request: ProcessRequest): Promise<ProcessResult> {
    const { itemId } = await findWalking(context, caller, named);
    const payload = (requestId: string): InboxEvent => ({
      type: 'process',
      news: { kind: 'request', requestId, request },
    });
    return answered(await ask(store, { ...ANSWERING, lane: lanes.inbox, key: itemId, payload }));
  }

  async function claim(caller: Caller, named: Target & { node?: string }): Promise<ProcessResult> {
    const { itemId, ref, record, walked } = await findWalking(context, caller, named);
    const runner = record.session?.runner;
    if (!runner) throw new ApiError(409, `${ref} has no session, so no checkout to judge`);
    const node = named.node ?? walked.state.node;
    const payload = (requestId: string): RunnerTask => ({ kind: 'gate', itemId, requestId, node });
    const key = processTaskKey(runner, { kind: 'gate', itemId });
    const answer = await ask(store, { ...ANSWERING, lane: lanes.inspections(runner), key, payload });
    return { ...answered(answer), node };
  }

  api.get('/graph/status', forAgents(ROUTES.status), async ({ caller, query }) => {
    const { ref, walked } = await findWalking(context, caller, query);
    const { state, policy, phase } = walked;
    return { ref, phase, state, riskTier: riskTier(state, policy), assignment: standingText(state, policy) };
  });
  api.post('/graph/complete', forAgents(ROUTES.complete), ({ caller, body }) =>
    claim(caller, body).catch((error: unknown): ProcessResult => {
      if (!(error instanceof NotWalkingError)) throw error;
      return { ...result('refused', 'not-started', error.message), node: body.node ?? '', currentNode: '' };
    }),
  );
  api.post('/graph/round', forAgents(ROUTES.round), ({ caller, body }) =>
    submit(caller, body, { verb: 'self-round', findings: body.findings }),
  );
  api.post('/graph/review', forAgents(ROUTES.askReview), async ({ caller, body: { ref, critic, context: words } }) => {
    const { itemId, record } = await findWorkItem(context, ref, caller);
    const { process: walked, session, item } = record;
    const isOn = walked && session && settingsFor(context.config(), item).graph.enabled;
    if (!isOn || whyNoRound({ state: walked.state, node: nodeNamed(walked.state.node) }, 'critic')) return {};
    const task = { kind: 'critic', itemId, requestId: REVIEW + randomUUID(), critic, context: words } as const;
    const [lane, key] = [lanes.inspections(session.runner), processTaskKey(session.runner, task)];
    if ((await lane.length(key)) >= MOST_WAITING_ROUNDS)
      throw new ApiError(409, `${MOST_WAITING_ROUNDS} rounds are waiting already`);
    await store.write((transaction) => lane.append(transaction, key, task));
    return { id: task.requestId };
  });
  api.get('/graph/review', forAgents(ROUTES.review), async ({ query }) => ({
    review: await awaitAnswer(store, query.id, { answer: reviewSchema, waitMs: 5000 }),
  }));
  api.post('/graph/critic-usage', forAgents(ROUTES.usage), async ({ caller, body: { ref, usage } }) => {
    const { itemId } = await findWorkItem(context, ref, caller);
    if (!isNoUsage(usage))
      await askDispatcher(context, itemId, { action: { verb: 'spend', usage }, actor: caller.role });
    return {};
  });
  api.post('/graph/skip', ROUTES.skip, ({ caller, body }) =>
    submit(caller, body, { verb: 'skip', by: body.actor, nodes: body.nodes, reason: body.reason }),
  );
  api.post('/graph/force', ROUTES.force, ({ caller, body }) =>
    submit(caller, body, { verb: 'force', by: body.actor, to: body.toNode, reason: body.reason }),
  );
}

function answered(answer: ProcessResult | undefined): ProcessResult {
  if (!answer) throw new ApiError(504, 'no answer yet; the request is queued, and `graph status` shows its effect');
  return answer;
}

function requireProcess({ graph }: Pick<Settings, 'graph'>): void {
  if (!graph.enabled) throw new NotWalkingError(409, 'routing.graph.enabled is false');
}

async function findWalking(
  context: ServiceContext,
  caller: Caller,
  named: Target,
): Promise<KnownItem & { walked: Walked }> {
  const refText = named.ref ?? (caller.role === 'operator' ? await deriveRef(context, named) : undefined);
  const known = await findWorkItem(context, refText, caller);
  const { process: walked, item } = known.record;
  requireProcess(settingsFor(context.config(), item));
  if (!walked) throw new NotWalkingError(409, `${known.ref} is not walking the process`);
  if (named.workItem !== undefined && named.workItem !== walked.state.id)
    throw new ApiError(400, `the id of ${known.ref} is ${walked.state.id}, not ${named.workItem}`);
  return { ...known, walked };
}

async function deriveRef(
  { store, config }: ServiceContext,
  { workItem, repository }: Target,
): Promise<string | undefined> {
  if (workItem === undefined) return undefined;
  const refs = [...(await store.records.where('started')).values()]
    .filter(({ process }) => process?.state.id === workItem)
    .filter(({ item }) => !repository || `${item.owner}/${item.repo}`.toLowerCase() === repository.toLowerCase())
    .map(({ item }) => formatRef(item));
  if (refs.length > 1) throw new ApiError(400, `${workItem} could be ${refs.join(' or ')}; name one with --ref`);
  if (refs[0]) return refs[0];
  requireProcess(config().routing);
  throw new NotWalkingError(404, `no ${workItem} is walking the process${repository ? ` in ${repository}` : ''}`);
}
