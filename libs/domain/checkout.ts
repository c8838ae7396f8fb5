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
