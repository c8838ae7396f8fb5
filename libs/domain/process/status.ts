import { z } from 'zod';
import { placeSchema } from '../work-item.ts';

const commitStatusSchema = z.object({
  state: z.enum(['pending', 'success', 'failure']),
  /** At most 140 characters. */
  description: z.string(),
  url: z.string(),
});
export type CommitStatus = z.infer<typeof commitStatusSchema>;

/** What the gate says of the heads of a work item's pull requests. */
export const statusChangeSchema = z.object({
  ref: z.string(),
  heads: z.array(z.object({ pull: placeSchema, commit: z.string() })),
  status: commitStatusSchema,
  /** A merge ends the session too, and must leave the status as it was. */
  isOnlyIfOpen: z.boolean().optional(),
});
export type StatusChange = z.infer<typeof statusChangeSchema>;
