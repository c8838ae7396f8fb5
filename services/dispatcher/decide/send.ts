import { createHash } from 'node:crypto';
import type { Message } from '../../../libs/domain/message.ts';
import type { WantedSession } from '../../../libs/domain/record.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Decision } from './decision.ts';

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
  return message;
}
