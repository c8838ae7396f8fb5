import { z } from 'zod';

/** What closing a session did on its host. */
export const closeReportSchema = z.object({
  wasLive: z.boolean(),
  tmux: z.enum(['kept', 'killed', 'absent']),
  checkout: z.enum(['removed', 'kept', 'kept-unsaved', 'absent', 'failed']),
  checkoutPath: z.string().optional(),
  unsaved: z.array(z.string()),
  /** Waiting messages that will now never be delivered. */
  dropped: z.number().int(),
  errors: z.array(z.string()),
});
export type CloseReport = z.infer<typeof closeReportSchema>;
