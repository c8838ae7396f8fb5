import type { Config } from '../../../libs/config/schema.ts';
import type { ChoreEvent } from '../../../libs/domain/inbox/inbox-event.ts';
import type { GiveUp } from '../../../libs/domain/message.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Decision } from './decision.ts';
import { unlinkPulls } from './pulls.ts';
import { sendAgain } from './send.ts';
import { closeSession } from './session-changes.ts';

/** What of a work item is past its retention. An open session never is. */
export function whatExpired(
  record: WorkItemRecord,
  retention: Config['retention'],
  now: number,
): 'session' | 'record' | undefined {
  const { session, updatedAt } = record;
  if (!session) return now - updatedAt >= retention.dedupeSeconds * 1000 ? 'record' : undefined;
  return session.closing && now - session.closing.at >= retention.closedSeconds * 1000 ? 'session' : undefined;
}

export function onChore(decision: Decision, { chore }: ChoreEvent): void {
  const { record, circumstances, openSession } = decision;
  if (chore.kind === 'runner-away') {
    if (!openSession || openSession.toldAwayAt === chore.ordinal) return;
    openSession.toldAwayAt = chore.ordinal;
    decision.log('dispatch.held', { reason: 'runner-away' });
    decision.notify({ kind: 'waiting', reason: 'runner-away' });
    return;
  }
  const expired = whatExpired(record, circumstances.config.retention, circumstances.now);
  if (expired === 'session' && record.session) {
    // Unsaved work stays, and is looked at again after another period.
    const isPendingReset = record.session.closing?.reason === 'reset';
    if (!isPendingReset)
      closeSession(decision, record.session, { reason: 'expired', tmux: 'kill', checkout: 'remove-if-saved' });
  } else if (expired === 'record') {
    unlinkPulls(decision);
    decision.isForgotten = true;
  }
}

/** A session is forgotten once a reset, or its expiry, has left nothing of it to look after. */
export function onClosed(
  decision: Decision,
  { closingAt, leftNothing }: { closingAt: number; leftNothing: boolean },
): void {
  const closing = decision.record.session?.closing;
  if (closing?.at !== closingAt) return;
  if (closing.reason !== 'reset' && !(closing.reason === 'expired' && leftNothing)) return;
  if (closing.reason === 'expired') decision.log('session.expired', {});
  // The runner forgets a session that the record no longer has.
  decision.reconcile();
  decision.record.session = undefined;
  decision.record.givenUp = [];
}

/** What another version gave up on and is still wanted. A CI report would be out of date by now. */
export function rearmable({ session, givenUp, generation }: WorkItemRecord, version: string): GiveUp[] {
  if (!session || session.status === 'closed') return [];
  return givenUp.filter(
    (giveUp) => giveUp.version !== version && giveUp.message.generation === generation && giveUp.message.kind !== 'ci',
  );
}

export function onUpgrade(decision: Decision, version: string): void {
  const session = decision.openSession;
  const giveUps = rearmable(decision.record, version);
  if (!session || giveUps.length === 0) return;
  decision.log('poll.rearmed', { comments: giveUps.length, version });
  for (const giveUp of giveUps) sendAgain(decision, session, giveUp);
}
