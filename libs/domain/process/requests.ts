import { z } from 'zod';
import { pushedSchema, reviewedSchema, sourceSchema } from './work.ts';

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
  /** The enabled critics. */
  critics: z.array(z.string()),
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
  /** A digest of the plan's results, and whether any of its checks is still unticked. */
  results: z.object({ digest: z.string(), isPlanned: z.boolean() }).optional(),
  /** Absent when the remote could not be read. */
  pushed: pushedSchema.optional(),
  /** `findings` once more, for the spec as it was pushed. */
  pushedFindings: z.record(z.string(), z.array(findingSchema)).optional(),
  /** Files whose changes are not committed. */
  uncommitted: z.array(z.string()).optional(),
  /** Why the remote does not have the checkout's commits, or could not be read. */
  unpushed: z.string().optional(),
});
export type GateReport = z.infer<typeof gateReportSchema>;

/** What a critic answered the runner. Its verdict is read from this by the dispatcher. */
const criticRoundSchema = z.object({
  critic: z.string(),
  attribution: z.string(),
  ok: z.boolean(),
  output: z.string(),
  /** What it reviewed, and the numbers of the open findings that it was asked about. */
  reviewed: reviewedSchema,
  shown: z.array(z.number()).default([]),
});

/** A verb of the admin API, or what the runner has made of one. Only the operator's carry `by`. */
export const processRequestSchema = z.discriminatedUnion('verb', [
  z.object({ verb: z.literal('claim'), node: z.string(), report: gateReportSchema }),
  z.object({ verb: z.literal('self-round'), findings: z.array(z.string()) }),
  criticRoundSchema.extend({ verb: z.literal('critic-round') }),
  z.object({ verb: z.literal('skip'), by: z.string(), nodes: z.array(z.string()), reason: z.string() }),
  z.object({ verb: z.literal('force'), by: z.string(), to: z.string(), reason: z.string() }),
]);
export type ProcessRequest = z.infer<typeof processRequestSchema>;

/** The answer for whoever sent an input. With `refused` and `ignored` the state is unchanged. */
export const processResultSchema = z.object({
  status: z.enum(['pass', 'wait', 'block', 'escalated', 'refused', 'ignored']),
  /** A round's outcome, a verdict, or why nothing happened. */
  reason: z.string(),
  messages: z.array(z.string()),
  /** The node that was claimed. */
  node: z.string().optional(),
  /** Where the work item is afterwards. */
  currentNode: z.string().optional(),
});
export type ProcessResult = z.infer<typeof processResultSchema>;

/** An authorized person's comment, raw. It travels with whatever has to be looked at before it can be acted on. */
export const saidSchema = z.object({
  by: z.string(),
  body: z.string(),
  reviewState: z.string().optional(),
  writtenAt: z.number(),
  /** When it reached us, which orders what was written in one second. */
  heardAt: z.number().default(0),
  source: sourceSchema.optional(),
  /** The one that a review was written on. */
  commit: z.string().optional(),
  /** The gate that was open when it came, and which request for it was the latest. */
  about: z.object({ gate: z.string(), request: z.number().optional() }).optional(),
  /** Its author may not approve, and so may not skip an approval either. */
  isBarred: z.boolean().optional(),
});
export type Said = z.infer<typeof saidSchema>;
