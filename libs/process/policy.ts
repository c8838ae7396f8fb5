import { z } from 'zod';
import { listCritics } from '../critics/critic.ts';
import { parseRepoConfig } from '../repo-config/repo-config.ts';
import { riskTierSchema } from '../repo-config/schema.ts';

/** What the engine needs of a harness config. It holds nothing executable. */
export const policySchema = z.object({
  specDir: z.string(),
  phaseLabelPrefix: z.string(),
  requireHumanReviewPerPhase: z.boolean(),
  defaultTier: riskTierSchema,
  sensitivePaths: z.array(z.string()),
  /** Absent when no tier needs a sign-off. */
  humanSignOffMinTier: riskTierSchema.optional(),
  selfReviewCount: z.number(),
  criticReviewCount: z.number(),
  stopOnNoNewFindings: z.boolean(),
  escalateOnRepeatFinding: z.boolean(),
  /** The critics whose rounds count. */
  critics: z.array(z.string()),
});
export type Policy = z.infer<typeof policySchema>;

/** Give it the harness config of the default branch, which an agent cannot loosen. Throws a ConfigError. */
export function parsePolicy(harnessConfig: string): Policy {
  const config = parseRepoConfig(harnessConfig);
  const { workflow, reviews, autonomy, security } = config.settings;
  const { selfReviewCount, criticReviewCount, stopOnNoNewFindings, escalateOnRepeatFinding } = reviews;
  return policySchema.parse({
    ...{ selfReviewCount, criticReviewCount, stopOnNoNewFindings, escalateOnRepeatFinding },
    specDir: workflow.specDir,
    phaseLabelPrefix: workflow.phaseLabelPrefix,
    requireHumanReviewPerPhase: workflow.requireHumanReviewPerPhase,
    defaultTier: autonomy.defaultTier,
    sensitivePaths: autonomy.inferFromChange ? autonomy.sensitivePaths : [],
    humanSignOffMinTier: security.review.required ? security.review.humanSignOffMinTier : undefined,
    // A broken entry stays in, so that a typo stalls the review rather than waiving it.
    critics: listCritics(config).flatMap(({ name, enabled }) => (enabled ? name || '(unnamed)' : [])),
  });
}
