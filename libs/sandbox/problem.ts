import type { Problem } from './types.ts';

/** Every waiting session asks, and one trial serves them all. */
const FAILURE_LASTS_MS = 1000;

export function wordProblem({ reason, fix }: Problem): string {
  return `the sandbox cannot start: ${reason}; ${fix}`;
}

/** Only success is remembered for good, so a remedy needs no restart. */
export function untilItWorks(tryOut: () => Promise<Problem | undefined>): () => Promise<Problem | undefined> {
  let trial: Promise<Problem | undefined> | undefined;
  let expiresAt = Number.POSITIVE_INFINITY;
  return () => {
    if (trial && Date.now() < expiresAt) return trial;
    expiresAt = Number.POSITIVE_INFINITY;
    trial = tryOut().then((problem) => {
      if (problem) expiresAt = Date.now() + FAILURE_LASTS_MS;
      return problem;
    });
    return trial;
  };
}
