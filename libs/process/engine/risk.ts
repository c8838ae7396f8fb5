import picomatch from 'picomatch';
import type { Policy } from '../../domain/process/requests.ts';
import type { ProcessState } from '../../domain/process/state.ts';
import { HARNESS_CONFIG_PATH } from '../../repo-config/schema.ts';
import type { GraphNode } from '../graph.ts';

const SENSITIVE_TIER = 4;
const UNLISTED = 'the changed files could not be listed';

export function riskTier({ risk }: ProcessState, { defaultTier }: Policy): number {
  return Math.max(risk.declared ?? defaultTier, risk.agreed ?? defaultTier, risk.sensitive ? SENSITIVE_TIER : 1);
}

/** The agent writes the front matter, so it can raise the tier at once, but lower it only with a person's approval. */
export function declareTier({ risk }: ProcessState, tier: number | undefined, { defaultTier }: Policy): void {
  risk.declared = tier;
  if (tier && tier > (risk.agreed ?? defaultTier)) risk.agreed = tier;
}

/** Notes what is sensitive in the change. A sign-off does not cover a sensitive file that was touched after it. */
export function assessChange(state: ProcessState, changedPaths: string[] | undefined, policy: Policy): void {
  const { risk } = state;
  if (!changedPaths) {
    if (risk.sensitive !== UNLISTED) state.signOff = undefined;
    risk.sensitive = UNLISTED;
    return;
  }
  // A critic entry is executable, so the repo config is always sensitive.
  const hits = [HARNESS_CONFIG_PATH, ...policy.sensitivePaths].flatMap((glob) => {
    const matches = picomatch(readingsOf(glob), { dot: true, nocase: true, nonegate: true });
    return changedPaths.filter((path) => matches(path)).map((path) => ({ glob, path }));
  });
  if (hits.some(({ path }) => !risk.paths?.includes(path))) state.signOff = undefined;
  risk.paths = [...new Set(hits.map(({ path }) => path))];
  risk.sensitive = hits[0] && `the change touches \`${hits[0].glob}\``;
}

/** A glob that fails to match fails silently, so it is also read as a path: `app/(auth)`, `src\auth`, `db/**.sql`. */
function readingsOf(glob: string): string[] {
  const asPath = glob
    .replaceAll('\\', '/')
    .replace(/[()[\]]/g, '\\$&')
    .replace(/\*\*(?=[^/*])/g, '**/*');
  return [glob, asPath].flatMap((reading) => {
    const whole = reading.replace(/\/$/, '');
    const anywhere = whole.includes('/') ? whole : `**/${whole}`;
    return [anywhere, `${anywhere}/**`];
  });
}

export function needsApproval({ approves }: GraphNode, state: ProcessState, policy: Policy): boolean {
  const tier = riskTier(state, policy);
  return approves === 'spec' ? policy.requireHumanReviewPerPhase || tier === 5 : tier >= 3;
}

export function lacksSignOff(state: ProcessState, policy: Policy): boolean {
  return !state.signOff && riskTier(state, policy) >= (policy.humanSignOffMinTier ?? Number.POSITIVE_INFINITY);
}
