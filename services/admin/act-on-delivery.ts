import { type ActionOutcome, combined, failed, succeeded } from '../../libs/api/action-outcome.ts';
import type { DeliveriesRequest } from '../../libs/api/requests.ts';
import type { OperatorAction } from '../../libs/domain/inbox/operator-events.ts';
import { HOLD_EXPLANATIONS, type HoldReason } from '../../libs/domain/message.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { wordRefusal } from './actions/word-refusal.ts';
import { ApiError } from './api-error.ts';
import { askDispatcher } from './ask-dispatcher.ts';
import { findWorkItem } from './find-work-item.ts';
import { deliveriesOf } from './list-deliveries.ts';
import { readSessions, type SessionFacts } from './read-sessions.ts';

export const DELIVERY_VERBS = ['retry', 'release', 'drop'] as const;
type Verb = (typeof DELIVERY_VERBS)[number];

const DONE: Record<Verb, string> = { retry: 'queued again, labelled late', release: 'released', drop: 'dropped' };
const PASSABLE: readonly HoldReason[] = ['paused', 'retry', 'receipt'];

/** Appends a given-up message again, labelled late. */
export function retryDelivery(context: ServiceContext, id: string, actor: string): Promise<ActionOutcome> {
  return actOnDeliveries(context, 'retry', { ids: [id], actor });
}

export async function actOnDeliveries(
  context: ServiceContext,
  verb: Verb,
  { id, ids, ref, actor }: DeliveriesRequest,
): Promise<ActionOutcome> {
  const named = new Set(id === undefined ? ids : [id, ...ids]);
  if (named.size === 0 && ref === undefined) throw new ApiError(400, 'name the messages by id, or their work item');
  const item = ref === undefined ? undefined : await findWorkItem(context.store, { role: 'operator' }, ref);
  const unknown = new Set(named);
  const outcomes: ActionOutcome[] = [];

  for (const facts of await readSessions(context, item && [[item.itemId, item.record]])) {
    const chosen: string[] = [];
    for (const delivery of deliveriesOf(facts)) {
      const objection = objectionTo(verb, facts, delivery.id);
      const isNamed = unknown.delete(delivery.id);
      if (isNamed && objection) outcomes.push(failed(`${delivery.id}: ${objection}`));
      else if (!objection && (isNamed || named.size === 0)) chosen.push(delivery.id);
    }
    if (chosen.length > 0) outcomes.push(await act(context, verb, facts, chosen, actor));
  }
  for (const each of unknown)
    outcomes.push(failed(`${each}: no such message is waiting or given up; see \`the-loop deliveries list\``));
  return outcomes.length > 0 ? combined(...outcomes) : failed(`${ref}: nothing to ${verb}`);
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
  const action: OperatorAction =
    verb === 'release' ? { verb, ordinal: through.at(-1)?.ordinal ?? 0 } : { verb, messageIds };
  const result = await askDispatcher(context, itemId, { action, actor });
  if (result.effect === 'rejected' || result.effect === 'noop') return wordRefusal(ref, result.reason);

  const affected = verb === 'release' ? through.map(({ id }) => id) : messageIds;
  const lines = affected.map((id) => `${ref}: ${id} ${DONE[verb]}`);
  if (verb === 'release' && hold && !PASSABLE.includes(hold.reason))
    lines.push(`${ref}: messages still wait, because ${HOLD_EXPLANATIONS[hold.reason]}`);
  return succeeded(...lines);
}
