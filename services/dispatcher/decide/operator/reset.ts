import type { OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { resettablePieces } from '../../../../libs/domain/record.ts';
import type { Decision } from '../decision.ts';
import { unlinkPulls } from '../link-pull.ts';
import { closeSession } from '../session-changes.ts';
import { followUpOf } from './request.ts';

/**
 * Leaves a tombstone, so that nothing from before comes back. The session goes once its runner has closed it.
 * The admin service logs `session.reset`, since only it hears from both the dispatcher and the runner.
 */
export function reset(decision: Decision, event: OperatorEvent): OperatorResult {
  const { record } = decision;
  const removed = resettablePieces(record);
  const last = record.control;
  const at = Math.max(event.at, last?.at ?? 0);
  record.control = { command: 'reset', source: 'cli', actor: event.actor, at, commentId: last?.commentId };
  record.resetAt = at;
  record.resetGeneration = record.generation;
  record.givenUp = [];
  record.process = undefined;
  record.spending = undefined;
  record.refusedBeforeStart = [];
  record.pullsBeforeStart = undefined;
  unlinkPulls(decision);
  if (!record.session) return { effect: removed.length > 0 ? 'reset' : 'noop', removed };

  const followUp = followUpOf(event);
  closeSession(decision, record.session, { reason: 'reset', checkout: 'remove', requestId: followUp });
  return { effect: 'reset', removed, followUp };
}
