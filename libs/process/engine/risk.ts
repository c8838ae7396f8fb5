import picomatch from 'picomatch';
import { HARNESS_CONFIG_PATH } from '../../repo-config/schema.ts';
import type { GateReport } from '../gate/report.ts';
import type { GraphNode } from '../graph.ts';
import type { Policy } from '../policy.ts';
import type { ProcessState } from '../state.ts';

const SENSITIVE_TIER = 4;

/** The agent writes the front matter, so it can raise the tier at once, but lower it only with a person's approval. */
export function riskTier({ risk }: ProcessState, { defaultTier }: Policy): number {
  return Math.max(risk.declared ?? defaultTier, risk.agreed ?? defaultTier, risk.sensitive ? SENSITIVE_TIER : 1);
}

export function whySensitive({ changedPaths }: GateReport, { sensitivePaths }: Policy): string | undefined {
  if (!changedPaths) return 'the changed files could not be listed';
  // A critic entry is executable, so the harness config is always sensitive.
  const pattern = [HARNESS_CONFIG_PATH, ...sensitivePaths].find((glob) => {
    const whole = glob.replace(/\/$/, '');
    const anywhere = whole.includes('/') ? whole : `**/${whole}`;
    const matches = picomatch([anywhere, `${anywhere}/**`], { dot: true, nocase: true, nonegate: true });
    return changedPaths.some((path) => matches(path));
  });
  return pattern && `the change touches \`${pattern}\``;
}

export function needsApproval({ approves }: GraphNode, state: ProcessState, policy: Policy): boolean {
  const tier = riskTier(state, policy);
  return approves === 'spec' ? policy.requireHumanReviewPerPhase || tier === 5 : tier >= 3;
}

export function lacksSignOff(state: ProcessState, policy: Policy): boolean {
  return !state.signOff && riskTier(state, policy) >= (policy.humanSignOffMinTier ?? Number.POSITIVE_INFINITY);
}
