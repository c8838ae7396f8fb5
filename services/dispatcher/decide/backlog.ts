import type { WantedSession } from '../../../libs/domain/record.ts';
import type { Place } from '../../../libs/domain/work-item.ts';
import type { Decision } from './decision.ts';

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
