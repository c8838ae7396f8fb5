import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { placeOf } from '../../../../libs/domain/work-item.ts';
import { cleanText } from '../../../../libs/text/clean-text.ts';
import type { Decision } from '../decision.ts';
import { send } from '../send.ts';
import { followUpOf, originOf } from './request.ts';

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
    origin: originOf(event),
    writtenAt,
  });
  decision.log('session.reply_sent', { actor, message_id: id });
  if (action.comment) decision.notify({ kind: 'operator-reply', actor, text });
  return { effect: 'queued', reason: session.status === 'paused' ? 'paused' : undefined, messageIds: [id] };
}

/** The item awaits input even if the question cannot be posted. */
export function ask(decision: Decision, event: OperatorEvent, { question }: ActionOf<'ask'>): OperatorResult {
  const { openSession: session, record, ref } = decision;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  session.askedAt = event.at;
  const followUp = followUpOf(event);
  const content = { kind: 'question', body: question } as const;
  decision.effects.push({ type: 'notice', notice: { ref, place: placeOf(record.item), content, requestId: followUp } });
  decision.log('session.awaiting_input', { source: 'ask', actor: event.actor, question: question.slice(0, 500) });
  decision.alert('awaiting-input');
  return { effect: 'asked', followUp };
}
