import type { Check } from '../code-host.ts';

type Standing = Pick<Check, 'result' | 'verdict' | 'details' | 'isObstacle'>;

/** GitHub merges past these alone, so one that it adds later counts as a failure. */
const PASSING = ['success', 'neutral', 'skipped'];

const NEEDS_PERSON: Standing = {
  result: 'failed',
  verdict: 'Waiting for a person',
  details: 'Somebody has to approve it or act on it. Say so on the ticket if the work depends on it.',
  isObstacle: true,
};

const STANDINGS: Record<string, Standing> = {
  timed_out: { result: 'failed', verdict: 'Timed out' },
  // The API concludes a job that hit its time limit in the same way as one that a person stopped.
  cancelled: {
    result: 'failed',
    verdict: 'Cancelled',
    details: 'It hit its time limit, or was stopped. No later run on this commit replaces it.',
  },
  startup_failure: {
    result: 'failed',
    verdict: 'Did not start',
    details: 'The workflow did not start, so it has no log. Its file is probably invalid.',
  },
  stale: { result: 'failed', verdict: 'Never finished', details: 'GitHub gave up waiting for it.', isObstacle: true },
  action_required: NEEDS_PERSON,
  waiting: NEEDS_PERSON,
};

/** Of a check run, a suite, a workflow run or a job. */
export function standingOf({ status, conclusion }: { status?: string | null; conclusion?: string | null }): Standing {
  if (status === 'waiting' || status === 'action_required') return NEEDS_PERSON;
  if (status !== 'completed' || !conclusion) return { result: 'pending' };
  return PASSING.includes(conclusion) ? { result: 'passed' } : (STANDINGS[conclusion] ?? { result: 'failed' });
}

/** Takes a conclusion, or a commit status's state. */
export function isFailure(conclusion: string | null | undefined): boolean {
  return Boolean(conclusion) && ![...PASSING, 'pending'].includes(conclusion ?? '');
}
