import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import type { Decision } from '../decision.ts';

/** Time for an agent to resume and a person to attach. */
const WAKE_MS = 60_000;

export function wake(decision: Decision): OperatorResult {
  const session = decision.openSession;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  session.awakeUntil = decision.circumstances.now + WAKE_MS;
  decision.reconcile();
  return { effect: 'running' };
}

/** Both runners are told: the old one lets go, and the new one takes over. */
export function move(decision: Decision, { actor }: OperatorEvent, { runner }: ActionOf<'move'>): OperatorResult {
  const session = decision.openSession;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  if (session.runner === runner) return { effect: 'noop', reason: 'already-there' };
  decision.reconcile();
  // The new host has its own attach command.
  Object.assign(session, { runner, announced: undefined, adopt: undefined });
  decision.reconcile();
  decision.log('control.command', { command: 'move', command_source: 'cli', actor, effect: 'moved' });
  return { effect: 'moved' };
}
