import { z } from 'zod';
import { LEVELS } from '../event-log/log-line.ts';

/** A message that its agent does not have, or a queued entry that could not be handled. */
export const deliveryViewSchema = z.object({
  id: z.string(),
  /** Empty, like `link`, when a set-aside entry does not tell. */
  workItem: z.string(),
  /** The comment, or else the ticket. */
  link: z.string(),
  state: z.enum(['waiting', 'given-up', 'set-aside']),
  /** Why it waits (`queued` when nothing holds it), the step that kept failing, or the queue that it was taken from. */
  reason: z.string(),
  /** The reason in words. */
  explanation: z.string(),
  /** It cannot be sent again. A new start reads the thread, and so the comment. */
  isSessionClosed: z.literal(true).optional(),
  attempts: z.number(),
  lastError: z.string().nullable(),
  /** What it is and who wrote it. */
  heading: z.string(),
  /** The start of its text. */
  excerpt: z.string(),
  acceptedAt: z.string(),
});
export type DeliveryView = z.infer<typeof deliveryViewSchema>;

/** The most pressing first, which is also the order of the rows. */
export const attentionKindSchema = z.enum([
  'request',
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

const stepSchema = z.object({
  at: z.string(),
  event: z.string(),
  level: z.enum(LEVELS),
  text: z.string(),
  /** The comment that the step is about. */
  link: z.string().optional(),
});
export type Step = z.infer<typeof stepSchema>;

/** What happened to a comment or a work item. */
export const explanationSchema = z.object({
  workItem: z.string(),
  /** Null when the target is a work item. */
  comment: z.string().nullable(),
  /** Oldest first. */
  steps: z.array(stepSchema),
  /** Where it stands now. */
  summary: z.string(),
  /** What to do about it. Empty when all is well. */
  next: z.array(z.string()),
});
export type Explanation = z.infer<typeof explanationSchema>;
export type Verdict = Pick<Explanation, 'summary' | 'next'>;
