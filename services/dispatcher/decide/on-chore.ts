import type { Config } from '../../../libs/config/schema.ts';
import type { ChoreEvent } from '../../../libs/domain/inbox/inbox-event.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Decision } from './decision.ts';
import { progressOf } from './progress/follow.ts';
import { onProposed } from './proposals.ts';
import { unlinkPulls } from './pulls.ts';
import { onRequestPosted, onRequestUnposted } from './requests/on-answer.ts';
import { tellAgent } from './send.ts';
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
  if (chore.kind === 'request-posted') {
    onRequestPosted(decision, chore);
    return;
  }
  if (chore.kind === 'request-unposted') {
    onRequestUnposted(decision, chore.code);
    return;
  }
  if (chore.kind === 'proposed') {
    onProposed(decision, chore);
    return;
  }
  if (chore.kind === 'replied') {
    const { placeId, epoch, seq } = chore;
    if (openSession) progressOf(openSession).replied = { ...openSession.progress?.replied, [placeId]: { epoch, seq } };
    return;
  }
  if (chore.kind === 'unposted') {
    if (openSession?.progress) openSession.progress.replied = undefined;
    // Nobody can answer what nobody saw.
    if (openSession && chore.what === 'question') openSession.askedAt = undefined;
    const advice = `Your ${chore.what} was not posted, and will not be: ${chore.error}\nNobody has seen it, so do not wait for an answer.`;
    if (chore.isNews) tellAgent(decision, advice, 'Not posted');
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
