import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { importRefusal } from '../../../../libs/domain/record.ts';
import type { Decision } from '../decision.ts';
import { linkPull } from '../link-pull.ts';
import { openSession, pauseSession } from '../session-changes.ts';
import { triggerOf } from './request.ts';

export function importItem(decision: Decision, event: OperatorEvent, action: ActionOf<'import'>): OperatorResult {
  const { record } = decision;
  const reason = importRefusal(record);
  if (reason) return { effect: 'noop', reason };
  record.control = action.control;
  if (action.session) {
    const { harness, adopt, paused } = action.session;
    // Its briefing is only for the day that its conversation cannot be resumed. It must end
    // before the comments that are still pending, as whatever is in a briefing counts as told.
    const session = openSession(decision, { ...triggerOf(decision, event), at: action.control?.at ?? 0 });
    Object.assign(session, { harness, adopt, runner: action.session.runner ?? session.runner, announced: true });
    if (paused) pauseSession(decision, session);
    for (const pull of action.pulls) linkPull(decision, pull);
    decision.reconcile();
  }
  decision.log('session.imported', { actor: event.actor, tmux_target: action.session?.adopt.tmuxName });
  return { effect: 'imported' };
}
