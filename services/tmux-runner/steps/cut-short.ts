import type { Agent } from '../../../libs/domain/session-state.ts';
import type { Visit } from '../visit.ts';

// The agent had its message, so nothing will be retried, yet its author waits for work that has stopped.

/** Logs each turn that stops at an error, and tells the ticket at most once for each delivery. */
export function noteTurnError(visit: Visit, error: string | undefined): void {
  const { state } = visit;
  if (state.batch) return;
  if (error && !state.turnError) visit.log('session.turn_failed', { ...visit.agentFields, error });
  state.turnError = error;
  if (!error || state.toldTurnError || goesOn(visit)) return;
  state.toldTurnError = true;
  visit.report({ kind: 'cut-short', cause: { by: 'error', error, terminal: state.agent && visit.terminal } });
}

export function noteLastTurn(visit: Visit, { signals, restedAfter }: Agent): void {
  if (signals?.turnError) noteTurnError(visit, signals.turnError);
  const wasInTurn = (signals?.turn === 'running' || signals?.turn === 'dialog') && signals.at !== restedAfter;
  if (wasInTurn && !goesOn(visit)) visit.report({ kind: 'cut-short', cause: { by: 'death' } });
}

/** A further message takes the conversation up again. */
function goesOn({ state, deliverable }: Visit): boolean {
  return state.batch !== undefined || deliverable.length > 0;
}
