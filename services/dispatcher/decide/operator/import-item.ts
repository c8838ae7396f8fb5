import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import type { Decision } from '../decision.ts';
import { linkPull } from '../link-pull.ts';
import { openSession, pauseSession } from '../session-changes.ts';
import { triggerOf } from './request.ts';

/** What we already know of a work item wins, which makes an import safe to repeat and powerless against a reset. */
export function importItem(decision: Decision, event: OperatorEvent, action: ActionOf<'import'>): OperatorResult {
  const { record } = decision;
  if (record.resetAt !== undefined) return { effect: 'noop', reason: 'was-reset' };
  if (record.control || record.session) return { effect: 'noop', reason: 'already-known' };
  record.control = action.control;
  if (action.session) {
    const { harness, adopt, paused } = action.session;
    // Its briefing is only for the day that its conversation cannot be resumed.
    const session = openSession(decision, triggerOf(decision, event));
    Object.assign(session, { harness, adopt, announced: true });
    if (paused) pauseSession(decision, session);
    for (const pull of action.pulls) linkPull(decision, pull);
    decision.reconcile();
  }
  decision.log('session.imported', { actor: event.actor, tmux_target: action.session?.adopt.tmuxName });
  return { effect: 'imported' };
}
