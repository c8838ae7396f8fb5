import { listCritics } from '../critics/critic.ts';
import { type Policy, policySchema } from '../domain/process/requests.ts';
import { parseRepoConfig } from '../repo-config/repo-config.ts';

/** Give it the repo config of the default branch, which an agent cannot loosen. Throws a ConfigError. */
export function parsePolicy(repoConfigText: string): Policy {
  const config = parseRepoConfig(repoConfigText);
  const { workflow, reviews, autonomy, security } = config.settings;
  const { selfReviewCount, criticReviewCount, stopOnNoNewFindings, escalateOnRepeatFinding } = reviews;
  const entries = listCritics(config);
  return policySchema.parse({
    ...{ selfReviewCount, criticReviewCount, stopOnNoNewFindings, escalateOnRepeatFinding },
    specDir: workflow.specDir,
    phaseLabelPrefix: workflow.phaseLabelPrefix,
    requireHumanReviewPerPhase: workflow.requireHumanReviewPerPhase,
    defaultTier: autonomy.defaultTier,
    sensitivePaths: autonomy.inferFromChange ? autonomy.sensitivePaths : [],
    humanSignOffMinTier: security.review.required ? security.review.humanSignOffMinTier : undefined,
    // A broken entry stays in, so that a typo stalls the review rather than waiving it.
    critics: entries.flatMap(({ name, enabled }) => (enabled ? name || '(unnamed)' : [])),
  });
}
