import { z } from 'zod';
import { messageSchema } from './message.ts';

/** The step that kept failing. Notices name this, never the error, which may echo a comment. */
export const failureCauseSchema = z.enum(['checkout', 'spawn', 'occupied', 'delivery']);
export type FailureCause = z.infer<typeof failureCauseSchema>;

export const giveUpSchema = z.object({
  message: messageSchema,
  attempts: z.number().int(),
  cause: failureCauseSchema,
  error: z.string(),
  /** The product's version at the time. */
  version: z.string(),
  at: z.number(),
});
export type GiveUp = z.infer<typeof giveUpSchema>;
