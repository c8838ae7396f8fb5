import { isAuthorized } from '../../../libs/domain/authorization.ts';
import type { StateEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { Decision } from './decision.ts';
import { isEarlier } from './ordering.ts';
import { beginSession, closeSession } from './session-changes.ts';
import { startsByItself } from './spawn-policy.ts';

/** A close counts whoever made it, as GitHub has already decided who may. */
export function onState(decision: Decision, event: StateEvent): void {
  const { record, openSession: session } = decision;
  const { change, at } = event;
  const open = change === 'opened' || change === 'reopened';
  if (event.delivers) {
    // An issue may have several pull requests, and only its own close ends its session.
    if (!open) decision.log('session.pr_closed', { pull_request: formatRef(event.item), merged: change === 'merged' });
    return;
  }
  const closesEarlierRun = !open && session !== undefined && isEarlier(at, session.requestedAt);
  if (closesEarlierRun || (record.state && (change === 'opened' || isEarlier(at, record.state.at)))) {
    decision.log('dispatch.dropped', { reason: 'stale' });
    return;
  }
  if (change !== 'opened') record.state = { open, at };

  if (session && !open) {
    const merged = change === 'merged';
    const reason = record.item.kind === 'issue' ? 'issue-closed' : merged ? 'pr-merged' : 'pr-closed';
    decision.log('session.autoclosed', { reason, merged });
    closeSession(decision, session, { reason });
    return;
  }
  decision.log('routing.state_changed', { state: change, actor: event.actor?.login });
  if (
    open &&
    isAuthorized(event.actor, decision.routing.authorizedUsers) &&
    startsByItself(decision, event, 'activity')
  ) {
    beginSession(decision, event);
  }
}
