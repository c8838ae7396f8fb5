import { z } from 'zod';

/** The most pressing first, which is also the order of the rows. */
export const attentionKindSchema = z.enum([
  'dialog',
  'awaiting-input',
  'given-up',
  'runner-away',
  'dead',
  'stalled',
  'turn-failed',
  'over-budget',
  'usage-limit',
  'at-capacity',
  'long-hold',
  'armed-without-session',
  'session-paused',
  'recent-error',
]);

/** Something that needs a person. `workItem` is empty for an error that belongs to none. */
export const attentionSchema = z.object({ workItem: z.string(), kind: attentionKindSchema, detail: z.string() });
export type Attention = z.infer<typeof attentionSchema>;
