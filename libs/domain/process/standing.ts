import { z } from 'zod';
import { processStateSchema } from './state.ts';

/** Where a work item stands, as the admin API tells it. */
export const standingSchema = z.object({
  ref: z.string(),
  phase: z.string(),
  riskTier: z.number(),
  /** What its agent should be doing. */
  assignment: z.string(),
  state: processStateSchema,
});
export type Standing = z.infer<typeof standingSchema>;
