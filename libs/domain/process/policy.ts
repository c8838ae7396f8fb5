import { z } from 'zod';

export const riskTierSchema = z.number().int().min(1).max(5);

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
  /** By name: a digest of each sound entry, which a reported round must match. */
  criticDigests: z.record(z.string(), z.string()),
});
export type Policy = z.infer<typeof policySchema>;

const findingSchema = z.object({ file: z.string(), line: z.number().optional(), message: z.string() });
export type GateFinding = z.infer<typeof findingSchema>;

/** What the gate saw in a checkout. It holds facts only; the engine judges them. */
export const gateReportSchema = z.object({
  /** For every node that has checks. An empty list is a pass. */
  findings: z.record(z.string(), z.array(findingSchema)),
  /** The highest `riskTier` in the spec's front matter. */
  declaredTier: riskTierSchema.optional(),
  /** Paths that differ from the default branch. Absent when that is unknown, which counts as sensitive. */
  changedPaths: z.array(z.string()).optional(),
});
export type GateReport = z.infer<typeof gateReportSchema>;
