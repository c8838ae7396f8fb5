import { z } from 'zod';

/** The directory in which one work item's agent runs. */
export const checkoutSchema = z.object({
  path: z.string(),
  strategy: z.enum(['worktree', 'clone']),
  /** The real path of the clone that holds the objects: shared for a worktree, the checkout itself for `clone`. */
  mainClone: z.string(),
  /** Absent while HEAD is detached. */
  branch: z.string().optional(),
});

export type Checkout = z.infer<typeof checkoutSchema>;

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
