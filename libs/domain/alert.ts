import { z } from 'zod';

/** Something for the team's chat, if `notifications` asks for it. It holds nothing that a person wrote. */
export const alertSchema = z.object({
  event: z.enum(['work-item-spawned', 'dispatch-failed', 'session-died', 'awaiting-input']),
  ref: z.string(),
  url: z.string(),
});
export type Alert = z.infer<typeof alertSchema>;
