import type { Check, SeenPull } from './code-host.ts';

// What keeps a pull request from merging although every check on its head has passed.

/** A required check that has not shown up by then is not on its way. */
const REPORTING_MS = 600_000;

export function obstacle({ updatedAt }: SeenPull, verdict: string, name: string, details: string): Check {
  return { id: name, verdict, name, details, result: 'failed', isObstacle: true, at: updatedAt };
}

export function isPastReporting({ updatedAt }: SeenPull, passed: Check[]): boolean {
  return Date.now() - (Math.max(0, ...passed.map(({ at }) => at)) || updatedAt) > REPORTING_MS;
}

export function notReported(pull: SeenPull, name: string): Check {
  const details = "It is required, but nothing has run it. A workflow's filters or `[skip ci]` may have left it out.";
  return obstacle(pull, 'Not reported', name, details);
}
