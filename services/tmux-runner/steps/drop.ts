import { traceOf } from '../../../libs/domain/message.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Visit } from '../visit.ts';

/** Drops the messages of a session that is over, and returns their number. */
export function dropMessages(visit: Visit): number {
  const { record, wanted, waiting } = visit;
  const firstCurrent = waiting.findIndex(
    ({ payload }) => payload.generation === record.generation && wanted.status !== 'closed',
  );
  const messages =
    firstCurrent === 0 || waiting.length === 0 ? [] : visit.take(firstCurrent < 0 ? waiting.length : firstCurrent);
  for (const message of messages) visit.log('dispatch.dropped', { ...traceFields(message), reason: 'session-closed' });
  if (messages.length > 0) visit.report({ kind: 'dropped', messages: messages.map(traceOf) });
  return messages.length;
}

/** Drops the message at the head if it was withdrawn, unless it is already on its way in. */
export function dropWithdrawn(visit: Visit): number {
  const { state } = visit;
  const head = visit.waiting[0]?.payload;
  const reason = head && !state.batch?.size ? visit.whyWithdrawn(head) : undefined;
  if (!head || !reason) return 0;
  visit.log('dispatch.dropped', { ...traceFields(head), reason });
  state.failure = undefined;
  return visit.take(1).length;
}
