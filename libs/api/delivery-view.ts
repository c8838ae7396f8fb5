import { z } from 'zod';

/** A message that its agent does not have. */
export const deliveryViewSchema = z.object({
  id: z.string(),
  workItem: z.string(),
  /** The comment, or else the ticket. */
  link: z.string(),
  state: z.enum(['waiting', 'given-up']),
  /** Why it waits (`queued` when nothing holds it), or the step that kept failing. */
  reason: z.string(),
  /** The reason in words. */
  explanation: z.string(),
  attempts: z.number(),
  lastError: z.string().nullable(),
  /** What it is and who wrote it. */
  heading: z.string(),
  /** The start of its text. */
  excerpt: z.string(),
  acceptedAt: z.string(),
});
export type DeliveryView = z.infer<typeof deliveryViewSchema>;
