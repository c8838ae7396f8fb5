import { createHash } from 'node:crypto';
import type { GiveUp, Message } from '../../../libs/domain/message.ts';
import type { WantedSession } from '../../../libs/domain/record.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Decision } from './decision.ts';
import { isEarlier } from './ordering.ts';

export type Draft = Omit<Message, 'id' | 'ordinal' | 'generation' | 'acceptedAt'>;

/** Numbers a message and puts it at the end of the session's outbox. */
export function send(decision: Decision, session: WantedSession, draft: Draft): Message {
  const { record, circumstances } = decision;
  const ordinal = ++record.lastOrdinal;
  const message: Message = {
    ...draft,
    id: createHash('sha256').update(`${circumstances.seed}/${ordinal}`).digest('hex').slice(0, 12),
    ordinal,
    generation: record.generation,
    acceptedAt: circumstances.acceptedAt,
  };
  decision.effects.push({ type: 'message', runner: session.runner, message });
  decision.log('dispatch.queued', {
    ...traceFields(message),
    spawn: message.kind === 'start',
    actor: draft.author?.login,
  });
  decision.react(message, 'started');
  const isAnswer = draft.kind === 'operator' || (draft.kind === 'comment' && !draft.author?.isBot);
  if (isAnswer && session.askedAt !== undefined && !isEarlier(draft.writtenAt, session.askedAt)) {
    session.askedAt = undefined;
    decision.log('session.answered', { message_id: message.id, actor: draft.author?.login });
  }
  return message;
}

/** Takes a message out of the ledger of give-ups and sends it as a new one, with a fresh budget. */
export function sendAgain(decision: Decision, session: WantedSession, giveUp: GiveUp): Message {
  decision.record.givenUp = decision.record.givenUp.filter((each) => each !== giveUp);
  return send(decision, session, { ...giveUp.message, late: true });
}
