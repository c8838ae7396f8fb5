import { z } from 'zod';
import { commentEventSchema, happeningSchema, labelEventSchema, stateEventSchema, ticketSchema } from '../happening.ts';
import { startSnapshotSchema } from '../lookup.ts';
import { actorSchema, commentLinkSchema, placeSchema } from '../work-item.ts';

export { ticketSchema };
export type Ticket = z.infer<typeof ticketSchema>;
export type Happening = z.infer<typeof happeningSchema>;
export type CommentEvent = z.infer<typeof commentEventSchema>;
export type LabelEvent = z.infer<typeof labelEventSchema>;
export type StateEvent = z.infer<typeof stateEventSchema>;
export type GitHubEvent = CommentEvent | LabelEvent | StateEvent;

const failedCheckSchema = z.object({
  /** New for each run of the check. */
  id: z.string(),
  name: z.string(),
  url: z.string().optional(),
  details: z.string().optional(),
});
export type FailedCheck = z.infer<typeof failedCheckSchema>;

/** How a pull request's current head stands. */
const checksEventSchema = happeningSchema.extend({
  type: z.literal('checks'),
  sha: z.string(),
  failures: z.array(failedCheckSchema),
  merge: z.enum(['clean', 'conflict', 'unknown']),
});
export type ChecksEvent = z.infer<typeof checksEventSchema>;

const threadCommentSchema = commentEventSchema.pick({ reviewState: true, path: true, line: true }).extend({
  kind: commentLinkSchema.shape.kind.default('issue-comment'),
  /** The linked pull request that it was written on. */
  pull: placeSchema.optional(),
  id: z.string(),
  nodeId: z.string(),
  author: actorSchema.optional(),
  body: z.string(),
  createdAt: z.number(),
  /** GitHub does not say when a review was last edited. */
  updatedAt: z.number().optional(),
});
export type ThreadComment = z.infer<typeof threadCommentSchema>;

const threadEventSchema = z.object({
  type: z.literal('thread'),
  start: startSnapshotSchema,
  comments: z.array(threadCommentSchema),
  /** Why GitHub would not give the thread, or a part of it. */
  error: z.string().optional(),
});
export type ThreadEvent = z.infer<typeof threadEventSchema>;

export const githubEventSchemas = [
  commentEventSchema,
  labelEventSchema,
  stateEventSchema,
  checksEventSchema,
  threadEventSchema,
] as const;
