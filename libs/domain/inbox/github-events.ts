import { z } from 'zod';
import { startSnapshotSchema } from '../lookup.ts';
import { originSchema } from '../origin.ts';
import { actorSchema, commentLinkSchema, workItemSchema } from '../work-item.ts';

/** The issue or pull request as it stood at the event. */
export const ticketSchema = z.object({
  body: z.string(),
  author: z.string().optional(),
  labels: z.array(z.string()),
  open: z.boolean(),
});
export type Ticket = z.infer<typeof ticketSchema>;

const happening = z.object({
  item: workItemSchema,
  ticket: ticketSchema,
  origin: originSchema,
  actor: actorSchema.optional(),
  /** When it happened, by GitHub's clock. */
  at: z.number(),
});
export type Happening = z.infer<typeof happening>;

const commentEventSchema = happening.extend({
  type: z.literal('comment'),
  comment: commentLinkSchema,
  body: z.string(),
  reviewState: z.string().optional(),
  path: z.string().optional(),
  line: z.number().optional(),
});
export type CommentEvent = z.infer<typeof commentEventSchema>;

const labelEventSchema = happening.extend({ type: z.literal('label'), label: z.string(), present: z.boolean() });
export type LabelEvent = z.infer<typeof labelEventSchema>;

const stateEventSchema = happening.extend({
  type: z.literal('state'),
  change: z.enum(['opened', 'closed', 'merged', 'reopened']),
});
export type StateEvent = z.infer<typeof stateEventSchema>;

export type GitHubEvent = CommentEvent | LabelEvent | StateEvent;

const threadCommentSchema = z.object({
  id: z.string(),
  nodeId: z.string(),
  author: actorSchema.optional(),
  body: z.string(),
  createdAt: z.number(),
  updatedAt: z.number(),
});
export type ThreadComment = z.infer<typeof threadCommentSchema>;

const threadEventSchema = z.object({
  type: z.literal('thread'),
  start: startSnapshotSchema,
  comments: z.array(threadCommentSchema),
  /** Why GitHub would not give the thread. */
  error: z.string().optional(),
});
export type ThreadEvent = z.infer<typeof threadEventSchema>;

export const githubEventSchemas = [commentEventSchema, labelEventSchema, stateEventSchema, threadEventSchema] as const;
