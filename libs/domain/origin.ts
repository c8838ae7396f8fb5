import { z } from 'zod';

/** How an event came in. It follows the event into the log, so that one comment can be traced. */
export const originSchema = z.object({
  source: z.enum(['gh-webhook', 'poll', 'sessions', 'service']),
  deliveryId: z.string(),
  ghEvent: z.string().optional(),
  action: z.string().optional(),
});
export type Origin = z.infer<typeof originSchema>;
