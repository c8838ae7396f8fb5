import { z } from 'zod';
import { riskTierSchema } from './policy.ts';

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
