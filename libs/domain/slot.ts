import { z } from 'zod';

/** A work item's claim on room for one running agent. No agent is spawned without a granted one. */
export const slotSchema = z.object({
  /** First in the stored text, where a transaction can check it. */
  status: z.enum(['wanted', 'granted', 'recalled']),
  runner: z.string(),
  repository: z.string(),
  harness: z.string(),
  /** People go ahead of CI. */
  forPerson: z.boolean(),
  /** When its oldest waiting message was accepted. */
  since: z.number(),
  /** Why it was passed over. */
  blockedBy: z.enum(['capacity', 'usage-limit']).optional(),
  /** Its agent has outlived its session. If the slot is recalled, the agent is to be ended. */
  leftover: z.object({ ref: z.string(), tmuxName: z.string(), epoch: z.string() }).optional(),
});
export type Slot = z.infer<typeof slotSchema>;
