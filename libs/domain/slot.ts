import { z } from 'zod';

/** A work item's claim on room for one running agent. No agent is spawned without a granted one. */
export const slotSchema = z.object({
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
  leftover: z
    .object({ ref: z.string(), tmuxName: z.string(), epoch: z.string(), socket: z.string().optional() })
    .optional(),
});
export type Slot = z.infer<typeof slotSchema>;

/** Admission is drained like a work item, under a key that no work item can have. */
export const ADMISSION_KEY = 'admission';

/** Not the work item's id: its session may start again elsewhere, or be reset, while the agent lives on. */
export function leftoverId(epoch: string): string {
  return `leftover ${epoch}`;
}
