import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { placeOf } from '../../../../libs/domain/work-item.ts';
import { traceFields } from '../../../../libs/event-log/audit-event.ts';
import { cleanText } from '../../../../libs/text/clean-text.ts';
import type { Decision } from '../decision.ts';
import { send, sendAgain } from '../send.ts';
import { followUpOf, originOf } from './control.ts';
import { tellDroppedByOperator, UNNOTED, wasDropped } from './undelivered.ts';

const KEPT_OF_QUESTION = 2000;
const REPLIED = 'An operator replied to the agent from the host.';

export function reply(decision: Decision, event: OperatorEvent, action: ActionOf<'reply'>): OperatorResult {
  const { openSession: session, record } = decision;
  const { actor, at: writtenAt } = event;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  const { text, removed } = cleanText(action.text);
  if (!text.trim()) return { effect: 'rejected', reason: 'empty' };
  if (removed.length > 0) decision.log('routing.text_removed', { removed, actor });
  const heading = `Reply by the operator ${actor}`;
  const { id } = send(decision, session, {
    kind: 'operator',
    heading,
    text,
    place: placeOf(record.item),
    origin: { ...originOf(event), action: action.comment ? undefined : UNNOTED },
    writtenAt,
  });
  decision.log('session.reply_sent', { actor, message_id: id });
  if (action.comment)
    decision.notify(
      action.withWords
        ? { kind: 'operator-reply', actor, text }
        : { kind: 'report', topic: 'operator-reply', body: REPLIED },
    );
  return { effect: 'queued', reason: session.status === 'paused' ? 'paused' : undefined, messageIds: [id] };
}

/** The item awaits input even if the question cannot be posted. */
export function ask(decision: Decision, event: OperatorEvent, { question }: ActionOf<'ask'>): OperatorResult {
  const { openSession: session, record, ref } = decision;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  session.askedAt = event.at;
  session.question = question.length > KEPT_OF_QUESTION ? `${question.slice(0, KEPT_OF_QUESTION)}…` : question;
  const followUp = followUpOf(event);
  const content = { kind: 'question', body: question } as const;
  decision.effects.push({ type: 'notice', notice: { ref, place: placeOf(record.item), content, requestId: followUp } });
  decision.log('session.awaiting_input', { source: 'ask', actor: event.actor, question: question.slice(0, 500) });
  decision.alert('awaiting-input');
  return { effect: 'asked', followUp };
}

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
export function drop(decision: Decision, { actor }: OperatorEvent, action: ActionOf<'drop'>): OperatorResult {
  const { messageIds } = action;
  const { openSession: session, record } = decision;
  const givenUp = record.givenUp.filter(({ message }) => messageIds.includes(message.id));
  record.givenUp = record.givenUp.filter((giveUp) => !givenUp.includes(giveUp));
  for (const { message } of givenUp)
    decision.log('dispatch.dropped', { ...traceFields(message), reason: 'dropped-by-operator' });
  const waiting = messageIds.filter((id) => !givenUp.some(({ message }) => message.id === id));
  if (session && waiting.length > 0) {
    const untold = action.waiting?.filter(({ id }) => waiting.includes(id) && !wasDropped(decision, id));
    tellDroppedByOperator(decision, untold ?? []);
    // A mark that is forgotten while its message waits would let that message through.
    const room = REMEMBERED_DROPS + (decision.circumstances.backlog ?? 0);
    session.dropped = [...(session.dropped ?? []), ...waiting].slice(-room);
    decision.reconcile();
  }
  for (const id of messageIds) decision.log('delivery.drop_requested', { message_id: id, actor });
  return { effect: 'dropped' };
}
