import { z } from 'zod';

/** `queued`: the tracker has not taken it yet, and the notifier keeps trying. */
export const commentOutcomeSchema = z.object({ outcome: z.enum(['posted', 'queued']), url: z.string().optional() });
export type CommentOutcome = z.infer<typeof commentOutcomeSchema>;
