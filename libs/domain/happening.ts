import { z } from 'zod';
import { originSchema } from './origin.ts';
import { actorSchema, commentLinkSchema, workItemSchema } from './work-item.ts';

/** The issue or pull request as it stood at the event. */
export const ticketSchema = z.object({
  body: z.string(),
  author: z.string().optional(),
  labels: z.array(z.string()),
  open: z.boolean(),
  /** It was read some time after the event, and may have been edited in between. */
  readLater: z.boolean().optional(),
});

export const happeningSchema = z.object({
  item: workItemSchema,
  ticket: ticketSchema,
  origin: originSchema,
  actor: actorSchema.optional(),
  /** When it happened, by GitHub's clock. */
  at: z.number(),
  /** The issue that this pull request delivers, whose inbox the event is in. `ticket` is then that issue's. */
  delivers: workItemSchema.optional(),
});

export const commentEventSchema = happeningSchema.extend({
  type: z.literal('comment'),
  comment: commentLinkSchema,
  body: z.string(),
  reviewId: z.string().optional(),
  reviewState: z.string().optional(),
  path: z.string().optional(),
  line: z.number().optional(),
});

export const labelEventSchema = happeningSchema.extend({
  type: z.literal('label'),
  label: z.string(),
  present: z.boolean(),
});

export const stateEventSchema = happeningSchema.extend({
  type: z.literal('state'),
  change: z.enum(['opened', 'closed', 'merged', 'reopened']),
});

export const githubEventSchema = z.discriminatedUnion('type', [commentEventSchema, labelEventSchema, stateEventSchema]);
