import type { Policy } from '../../domain/process/requests.ts';
import type { ProcessState } from '../../domain/process/state.ts';
import type { GraphNode } from '../graph.ts';

const SENSITIVE_TIER = 4;

export function riskTier(state: ProcessState, policy: Policy): number {
  return Math.max(statedTier(state, policy), state.risk.sensitive ? SENSITIVE_TIER : 1);
}

/** Whatever paths the change touches. */
export function statedTier({ risk }: ProcessState, { defaultTier }: Policy): number {
  return Math.max(risk.declared ?? defaultTier, risk.agreed ?? defaultTier);
}

/** The agent writes the front matter, so it can raise the tier at once, but lower it only with a person's approval. */
export function declareTier({ risk }: ProcessState, tier: number | undefined, { defaultTier }: Policy): void {
  risk.declared = tier;
  if (tier && tier > (risk.agreed ?? defaultTier)) risk.agreed = tier;
}

export function needsApproval({ approves }: GraphNode, state: ProcessState, policy: Policy): boolean {
  const tier = riskTier(state, policy);
  return approves === 'spec' ? policy.requireHumanReviewPerPhase || tier === 5 : tier >= 3;
}

export function needsSignOff(tier: number, { humanSignOffMinTier = Number.POSITIVE_INFINITY }: Policy): boolean {
  return tier >= humanSignOffMinTier;
}
