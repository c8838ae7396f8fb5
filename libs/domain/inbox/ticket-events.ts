import { z } from 'zod';
import { startSnapshotSchema } from '../lookup.ts';
import { tallySchema } from '../progress.ts';
import {
  actorSchema,
  attachmentSchema,
  commentLinkSchema,
  originSchema,
  placeSchema,
  refSchema,
  workItemSchema,
} from '../work-item.ts';

/** The issue or pull request as it stood at the event. */
export const ticketSchema = z.object({
  body: z.string(),
  author: z.string().optional(),
  authorId: z.string().optional(),
  labels: z.array(z.string()),
  open: z.boolean(),
  /** It was read some time after the event, and may have been edited in between. */
  readLater: z.boolean().optional(),
  attachments: z.array(attachmentSchema).optional(),
});

/** A ticket as its tracker has it now. */
export const foundTicketSchema = z.object({ item: workItemSchema, ticket: ticketSchema });
export type FoundTicket = z.infer<typeof foundTicketSchema>;

const happeningSchema = z.object({
  item: workItemSchema,
  ticket: ticketSchema,
  origin: originSchema,
  actor: actorSchema.optional(),
  /** When it happened, by its platform's clock. */
  at: z.number(),
  /** The issue that this pull request delivers, whose inbox the event is in. `ticket` is then that issue's. */
  delivers: workItemSchema.optional(),
  /** On a pull request's event that has yet to be routed: the issues that it names, and those of them that were read. */
  claims: z.object({ named: z.array(refSchema), read: z.array(foundTicketSchema) }).optional(),
});

const sideSchema = z.enum(['old', 'new']);

/** Where an inline comment's range begins, and which version of the file its lines count in. */
const spotSchema = z.object({
  side: sideSchema,
  startLine: z.number().optional(),
  startSide: sideSchema.optional(),
  commit: z.string().optional(),
  isOutdated: z.boolean().optional(),
});
export type Spot = z.infer<typeof spotSchema>;

/** An earlier comment in a reply's thread. */
const quotedSchema = z.object({
  nodeId: z.string(),
  author: actorSchema.optional(),
  body: z.string(),
  /** Whoever replied may have read other words. */
  isEditedSince: z.boolean(),
});
export type Quoted = z.infer<typeof quotedSchema>;

export const commentEventSchema = happeningSchema.extend({
  type: z.literal('comment'),
  comment: commentLinkSchema,
  body: z.string(),
  /** Its webhook does not say which review it is, or whether it is inline. Ingest asks before it is routed. */
  isVague: z.boolean().optional(),
  /** The platform says that its author works on the repository. Absent, it says nothing. */
  isByCollaborator: z.boolean().optional(),
  reviewId: z.string().optional(),
  reviewState: z.string().optional(),
  /** The one that a review was written on. */
  commit: z.string().optional(),
  path: z.string().optional(),
  line: z.number().optional(),
  spot: spotSchema.optional(),
  /** Only a reply has this. It is empty when what came before could not be read. */
  repliesTo: z.array(quotedSchema).optional(),
  attachments: z.array(attachmentSchema).optional(),
  /** It had been edited by the time that we first saw it. */
  isEdited: z.boolean().optional(),
});

/** Where the platform does not say who made an edit: everyone who could have. The author then stands in as its `actor`. */
const couldBeSchema = z.array(actorSchema).optional();

/** Its `actor` made the edit, at `at`. It may have changed nothing. */
const commentEditSchema = commentEventSchema.extend({
  type: z.literal('comment-edit'),
  author: actorSchema.optional(),
  isDeleted: z.boolean().optional(),
  couldBe: couldBeSchema,
});

const ticketEditSchema = happeningSchema.extend({
  type: z.literal('ticket-edit'),
  parts: z.array(z.enum(['title', 'description'])),
  couldBe: couldBeSchema,
});

export const labelEventSchema = happeningSchema.extend({
  type: z.literal('label'),
  label: z.string(),
  present: z.boolean(),
});

/** Its `actor` assigned the ticket. */
const assignmentEventSchema = happeningSchema.extend({ type: z.literal('assignment'), assignee: actorSchema });

export const stateEventSchema = happeningSchema.extend({
  type: z.literal('state'),
  change: z.enum(['opened', 'closed', 'merged', 'reopened']),
});

export const ticketEventSchema = z.discriminatedUnion('type', [
  commentEventSchema,
  commentEditSchema,
  ticketEditSchema,
  labelEventSchema,
  assignmentEventSchema,
  stateEventSchema,
]);

export type Ticket = z.infer<typeof ticketSchema>;
export type Happening = z.infer<typeof happeningSchema>;
export type CommentEvent = z.infer<typeof commentEventSchema>;
export type LabelEvent = z.infer<typeof labelEventSchema>;
export type AssignmentEvent = z.infer<typeof assignmentEventSchema>;
export type StateEvent = z.infer<typeof stateEventSchema>;
export type CommentEdit = z.infer<typeof commentEditSchema>;
export type TicketEdit = z.infer<typeof ticketEditSchema>;
export type TicketEvent = z.infer<typeof ticketEventSchema>;

const failedCheckSchema = z.object({
  /** New for each run of the check. */
  id: z.string(),
  name: z.string(),
  url: z.string().optional(),
  details: z.string().optional(),
  /** What became of it, such as `Cancelled`. Absent: it failed. */
  verdict: z.string().optional(),
  /** It stops the merge without finding fault with the code, so it costs no round. */
  isObstacle: z.boolean().optional(),
});
export type FailedCheck = z.infer<typeof failedCheckSchema>;

/** How a pull request's current head stands. */
const checksEventSchema = happeningSchema.extend({
  type: z.literal('checks'),
  sha: z.string(),
  /** Those that are new. */
  failures: z.array(failedCheckSchema),
  /** The ids of all that fail now, told or not. Absent when the checks were not read. */
  failing: z.array(z.string()).optional(),
  /** How many checks have each result, if they were read. */
  tally: tallySchema.optional(),
  merge: z.enum(['clean', 'conflict', 'unknown']),
});
export type ChecksEvent = z.infer<typeof checksEventSchema>;

const reviewFields = {
  reviewState: true,
  commit: true,
  path: true,
  line: true,
  spot: true,
  repliesTo: true,
  attachments: true,
} as const;

const threadCommentSchema = commentEventSchema.pick(reviewFields).extend({
  kind: commentLinkSchema.shape.kind.default('issue-comment'),
  /** The linked pull request that it was written on. */
  pull: placeSchema.optional(),
  id: z.string(),
  nodeId: z.string(),
  author: actorSchema.optional(),
  body: z.string(),
  createdAt: z.number(),
  /** Absent where the platform does not say, as for a review. */
  updatedAt: z.number().optional(),
});
export type ThreadComment = z.infer<typeof threadCommentSchema>;

const threadEventSchema = z.object({
  type: z.literal('thread'),
  start: startSnapshotSchema,
  comments: z.array(threadCommentSchema),
  /** Why the thread, or a part of it, could not be read. */
  error: z.string().optional(),
});
export type ThreadEvent = z.infer<typeof threadEventSchema>;

/** What a first poll found on a labelled ticket with no session. Whether a start in it is still due is to be decided. */
const historyEventSchema = happeningSchema.extend({
  type: z.literal('history'),
  events: z.array(ticketEventSchema),
  /** A start from before this may have run already. */
  from: z.number(),
  /** `polling.sources` names its repository. */
  isSource: z.boolean(),
  /** The last comment that an installation of the-loop left there. A start from before it has been answered. */
  answered: z.object({ at: z.number(), commentId: z.string() }).optional(),
});
export type HistoryEvent = z.infer<typeof historyEventSchema>;

export const platformEventSchemas = [
  historyEventSchema,
  commentEventSchema,
  commentEditSchema,
  ticketEditSchema,
  labelEventSchema,
  assignmentEventSchema,
  stateEventSchema,
  checksEventSchema,
  threadEventSchema,
] as const;
