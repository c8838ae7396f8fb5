import { createHash } from 'node:crypto';
import { isEarlier } from '../../../libs/domain/hearing.ts';
import type { GiveUp, Message } from '../../../libs/domain/message.ts';
import type { WantedSession } from '../../../libs/domain/record.ts';
import { digestOf } from '../../../libs/domain/versions.ts';
import type { Place } from '../../../libs/domain/work-item.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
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
    generation: message.generation,
    actor: draft.author?.login,
  });
  decision.react(message, 'started');
  const isAnswer = draft.kind === 'operator' || (draft.kind === 'comment' && !draft.author?.isBot);
  if (isAnswer && session.askedAt !== undefined && !isEarlier(draft.writtenAt, session.askedAt)) {
    session.askedAt = undefined;
    session.question = undefined;
    decision.log('session.answered', { message_id: message.id, actor: draft.author?.login });
  }
  return message;
}

/** `name` is a part of the ticket, or a comment's node id. Comments are many, and would slow every read of the record. */
export function rememberVersion(decision: Decision, name: string, text: string, at: number, unapproved?: string): void {
  const { session } = decision.record;
  const version = { digest: digestOf(text), at, unapproved };
  if (name !== 'title' && name !== 'description') decision.effects.push({ type: 'version', nodeId: name, version });
  else if (session) session.versions = { ...session.versions, [name]: version };
}

/** Takes a message out of the ledger of give-ups and sends it as a new one, with a fresh budget. */
export function sendAgain(decision: Decision, session: WantedSession, giveUp: GiveUp): Message {
  decision.record.givenUp = decision.record.givenUp.filter((each) => each !== giveUp);
  return send(decision, session, { ...giveUp.message, late: true });
}

/** Far more than people write to one session; a bot in a loop gets there. */
export const BACKLOG_LIMIT = 5000;

/** Refuses a comment when the session's outbox is full, and says so once each time that it fills. */
export function refusesForBacklog(decision: Decision, session: WantedSession, place: Place): boolean {
  const { backlog = 0 } = decision.circumstances;
  if (backlog < BACKLOG_LIMIT / 2) session.toldBacklogFull = undefined;
  if (backlog < BACKLOG_LIMIT) return false;
  decision.log('dispatch.dropped', { level: 'warning', reason: 'backlog-full' });
  if (!session.toldBacklogFull) {
    const body = `${BACKLOG_LIMIT} messages are waiting for the agent of \`${decision.ref}\`, which is the limit. Further comments are refused until it catches up, so post them again then. Commands still work.`;
    decision.notify({ kind: 'report', topic: 'backlog', body }, place);
  }
  session.toldBacklogFull = true;
  return true;
}

/** In our own words. */
export function tellAgent(decision: Decision, text: string, heading = 'Process'): void {
  const { openSession: session, record, circumstances } = decision;
  if (!session) return;
  send(decision, session, {
    kind: 'system',
    heading,
    text: cleanText(text).text,
    place: placeOf(record.item),
    origin: { source: 'service', deliveryId: `process-${record.generation}-${record.lastOrdinal + 1}` },
    writtenAt: circumstances.now,
  });
}
