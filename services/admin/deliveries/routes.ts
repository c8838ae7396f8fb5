import { type DeliveryView, deliveryViewSchema } from '../../../libs/api/diagnosis.ts';
import {
  type ActionOutcome,
  combined,
  type DeliveriesRequest,
  deliveriesRequestSchema,
  failed,
  succeeded,
} from '../../../libs/api/requests.ts';
import type { OperatorAction } from '../../../libs/domain/inbox/operator-events.ts';
import { HOLD_EXPLANATIONS, type HoldReason, traceOf } from '../../../libs/domain/message.ts';
import { dropSetAside, replaySetAside } from '../../../libs/queue/set-aside.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Api, ApiError, reads, refQuery, takes } from '../api.ts';
import { askDispatcher, plainName, wordRefusal } from '../ask.ts';
import type { SessionFacts } from '../sessions/facts.ts';
import { findWorkItem } from '../work-items/find.ts';
import { deliveriesOf, listDeliveries, readUndelivered } from './list.ts';

const SUMMARIES = {
  retry: 'Send given-up messages again, labelled late, and queue set-aside entries again',
  release: 'Let waiting messages past a pause or a backoff',
  drop: 'Discard waiting, given-up or set-aside messages',
};
type Verb = keyof typeof SUMMARIES;

const DONE: Record<Verb, string> = { retry: 'queued again, labelled late', release: 'released', drop: 'dropped' };
const PASSABLE: readonly HoldReason[] = ['paused', 'retry', 'receipt'];

export function deliveryRoutes(api: Api, context: ServiceContext): void {
  const list = reads('List waiting, given-up and set-aside messages', deliveryViewSchema.array(), refQuery.partial());
  api.get('/deliveries', list, ({ query }) => listDeliveries(context, query.ref));
  for (const [verb, summary] of Object.entries(SUMMARIES) as [Verb, string][])
    api.post(`/deliveries/${verb}`, takes(summary, deliveriesRequestSchema), ({ body }) =>
      actOnDeliveries(context, verb, body),
    );
}

export async function actOnDeliveries(
  context: ServiceContext,
  verb: Verb,
  { id, ids, ref, actor }: DeliveriesRequest,
): Promise<ActionOutcome> {
  const named = new Set(id === undefined ? ids : [id, ...ids]);
  if (named.size === 0 && ref === undefined) throw new ApiError(400, 'name the messages by id, or their work item');
  const { sessions, setAside } = await readUndelivered(context, ref, 'own');
  if (ref !== undefined && setAside.length === 0) await findWorkItem(context, ref);
  const unknown = new Set(named);
  const outcomes: ActionOutcome[] = [];

  function isChosen(id: string, objection: string | undefined): boolean {
    const isNamed = unknown.delete(id);
    if (isNamed && objection) outcomes.push(failed(`${id}: ${objection}`));
    return !objection && (isNamed || named.size === 0);
  }

  for (const facts of sessions) {
    const chosen = deliveriesOf(facts).flatMap(({ id }) => (isChosen(id, objectionTo(verb, facts, id)) ? id : []));
    if (chosen.length > 0) outcomes.push(await act(context, verb, facts, chosen, actor));
  }
  const objection = verb === 'release' ? 'it was set aside; `deliveries retry` queues it again' : undefined;
  for (const entry of setAside)
    if (isChosen(entry.id, objection)) outcomes.push(await actOnSetAside(context, verb, entry, plainName(actor)));
  for (const each of unknown)
    outcomes.push(failed(`${each}: no such message is waiting or given up; see \`the-loop deliveries list\``));
  return outcomes.length > 0 ? combined(...outcomes) : failed(`${ref}: nothing to ${verb}`);
}

async function actOnSetAside(
  context: ServiceContext,
  verb: Verb,
  { id, workItem }: DeliveryView,
  actor: string,
): Promise<ActionOutcome> {
  const subject = workItem ? `${workItem}: ${id}` : id;
  const result =
    verb === 'drop' ? { outcome: await dropSetAside(context, id, actor) } : await replaySetAside(context, id, actor);
  if (result.outcome === 'unreadable')
    return failed(`${subject} stays set aside, as ${result.error}; \`the-loop deliveries drop ${id}\` discards it`);
  if (result.outcome === 'not-found') return failed(`${subject} is no longer set aside`);
  return succeeded(`${subject} ${verb === 'drop' ? 'dropped' : 'queued again'}`);
}

function objectionTo(verb: Verb, { waiting, state }: SessionFacts, id: string): string | undefined {
  const position = waiting.findIndex((message) => message.id === id);
  if (verb === 'retry') return position < 0 ? undefined : 'it is still waiting; `deliveries release` sends it now';
  if (verb === 'release') return position < 0 ? 'it was given up; `deliveries retry` sends it again' : undefined;
  const isSent = position >= 0 && position < (state?.batch?.size ?? 0);
  return isSent ? 'it is already on its way into the agent, and cannot be taken back' : undefined;
}

async function act(
  context: ServiceContext,
  verb: Verb,
  { itemId, ref, waiting, hold }: SessionFacts,
  messageIds: string[],
  actor: string,
): Promise<ActionOutcome> {
  const through = waiting.slice(0, waiting.findLastIndex(({ id }) => messageIds.includes(id)) + 1);
  const actions = {
    release: { verb: 'release', ordinal: through.at(-1)?.ordinal ?? 0 },
    retry: { verb: 'retry', messageIds },
    drop: { verb: 'drop', messageIds, waiting: through.filter(({ id }) => messageIds.includes(id)).map(traceOf) },
  } satisfies Record<Verb, OperatorAction>;
  const result = await askDispatcher(context, itemId, { action: actions[verb], actor });
  if (result.effect === 'rejected' || result.effect === 'noop') return wordRefusal(ref, result.reason);

  const affected = verb === 'release' ? through.map(({ id }) => id) : messageIds;
  const lines = affected.map((id) => `${ref}: ${id} ${DONE[verb]}`);
  if (verb === 'release' && hold && !PASSABLE.includes(hold.reason))
    lines.push(`${ref}: messages still wait, because ${HOLD_EXPLANATIONS[hold.reason]}`);
  return succeeded(...lines);
}
