import { z } from 'zod';
import {
  type ActionOutcome,
  actionOutcomeSchema,
  combined,
  failed,
  succeeded,
} from '../../../libs/api/action-outcome.ts';
import { deliveryViewSchema } from '../../../libs/api/diagnosis.ts';
import { type DeliveriesRequest, deliveriesRequestSchema } from '../../../libs/api/requests.ts';
import type { OperatorAction } from '../../../libs/domain/inbox/operator-events.ts';
import { HOLD_EXPLANATIONS, type HoldReason } from '../../../libs/domain/message.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Api, ApiError } from '../api.ts';
import { askDispatcher, wordRefusal } from '../ask.ts';
import { readSessions, type SessionFacts, sessionOf } from '../sessions/facts.ts';
import { findWorkItem } from '../work-items/find.ts';
import { deliveriesOf, listDeliveries } from './list.ts';

const SUMMARIES = {
  retry: 'Send given-up messages again, labelled late',
  release: 'Let waiting messages past a pause or a backoff',
  drop: 'Discard waiting or given-up messages',
};

export function deliveryRoutes(api: Api, context: ServiceContext): void {
  api.get(
    '/deliveries',
    {
      schema: {
        summary: 'List waiting and given-up messages',
        querystring: z.object({ ref: z.string().optional() }),
        response: { 200: z.array(deliveryViewSchema) },
      },
    },
    async ({ query: { ref } }) => {
      if (ref === undefined) return listDeliveries(context);
      const facts = await sessionOf(context, ref);
      return facts ? deliveriesOf(facts) : [];
    },
  );

  for (const verb of DELIVERY_VERBS) {
    api.post(
      `/deliveries/${verb}`,
      { schema: { summary: SUMMARIES[verb], body: deliveriesRequestSchema, response: { 200: actionOutcomeSchema } } },
      ({ body }) => actOnDeliveries(context, verb, body),
    );
  }
}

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

  for (const facts of await readSessions(
    context,
    item ? new Map([[item.itemId, item.record]]) : await context.store.records.where('started'),
  )) {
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
