import { type ActionOutcome, failed } from '../../../libs/api/action-outcome.ts';

const REFUSALS: Record<string, string> = {
  'no-session': 'it has no open session; `the-loop sessions start` makes one',
  'unknown-work-item': 'the-loop knows nothing of it',
  'nothing-to-resume': 'it has no session to resume',
  'spawn-policy': 'routing.spawnOnUnmatched is "never", so no session may start',
  'item-closed': 'the ticket is closed; reopen it first',
  'not-given-up': 'the message is no longer among the given-up ones',
  'already-there': 'it is already on that runner',
  stale: 'a newer command has been applied',
};

/** Why the dispatcher did nothing. */
export function wordRefusal(ref: string, reason: string | undefined = 'nothing was done'): ActionOutcome {
  return failed(`${ref}: ${REFUSALS[reason] ?? reason}`);
}
