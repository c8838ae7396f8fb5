import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { traceFields } from '../../../../libs/event-log/audit-event.ts';
import type { Decision } from '../decision.ts';
import { sendAgain } from '../send.ts';

const REMEMBERED_DROPS = 1000;

export function retry(decision: Decision, { actor }: OperatorEvent, { messageIds }: ActionOf<'retry'>): OperatorResult {
  const { openSession: session, record } = decision;
  const chosen = record.givenUp.filter(({ message }) => messageIds.includes(message.id));
  if (chosen.length === 0) return { effect: 'noop', reason: 'not-given-up' };
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  for (const { message } of chosen) decision.log('delivery.retried', { ...traceFields(message), actor });
  return { effect: 'queued', messageIds: chosen.map((giveUp) => sendAgain(decision, session, giveUp).id) };
}

/** Earlier messages go too, since nothing may overtake. */
export function release(
  decision: Decision,
  { actor }: OperatorEvent,
  { ordinal }: ActionOf<'release'>,
): OperatorResult {
  const session = decision.openSession;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  if (session.heldAfter !== undefined) session.heldAfter = Math.max(session.heldAfter, ordinal);
  session.releasedAt = decision.circumstances.now;
  decision.log('delivery.released', { actor, ordinal });
  decision.reconcile();
  return { effect: 'released' };
}

/** Only the runner takes from the outbox, so a waiting message is marked for it to discard. */
export function drop(decision: Decision, { actor }: OperatorEvent, { messageIds }: ActionOf<'drop'>): OperatorResult {
  const { openSession: session, record } = decision;
  const givenUp = record.givenUp.filter(({ message }) => messageIds.includes(message.id));
  record.givenUp = record.givenUp.filter((giveUp) => !givenUp.includes(giveUp));
  for (const { message } of givenUp)
    decision.log('dispatch.dropped', { ...traceFields(message), reason: 'dropped-by-operator' });
  const waiting = messageIds.filter((id) => !givenUp.some(({ message }) => message.id === id));
  if (session && waiting.length > 0) {
    // A mark that is forgotten while its message waits would let that message through.
    const room = REMEMBERED_DROPS + (decision.circumstances.backlog ?? 0);
    session.dropped = [...(session.dropped ?? []), ...waiting].slice(-room);
    decision.reconcile();
  }
  for (const id of messageIds) decision.log('delivery.drop_requested', { message_id: id, actor });
  return { effect: 'dropped' };
}
