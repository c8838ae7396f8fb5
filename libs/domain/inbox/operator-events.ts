import { z } from 'zod';
import { messageTraceSchema } from '../message.ts';
import { pullTextSchema } from '../proposal.ts';
import { adoptionSchema, controlCommandSchema, controlSchema } from '../record.ts';
import { requestVerbSchema } from '../request.ts';
import { usageSchema } from '../usage.ts';
import { placeSchema } from '../work-item.ts';
import { foundTicketSchema } from './ticket-events.ts';

const actionSchema = z.discriminatedUnion('verb', [
  /** With `comment`, the ticket is told who did it. */
  z.object({ verb: z.literal('control'), command: controlCommandSchema, comment: z.boolean() }),
  /** Ends the session but keeps its checkout. */
  z.object({ verb: z.literal('close'), keepTmux: z.boolean().optional() }),
  /** With `comment`, the ticket is told that an operator replied. */
  z.object({ verb: z.literal('reply'), text: z.string(), comment: z.boolean(), withWords: z.boolean().optional() }),
  /** An agent's question. */
  z.object({ verb: z.literal('ask'), question: z.string() }),
  /** Only an operator may take a pull request from another open session, or one agent could take another's reviews. */
  z.object({ verb: z.literal('link-pr'), pull: placeSchema, mayTakeOver: z.boolean().optional() }),
  pullTextSchema.extend({ verb: z.literal('open-pull') }),
  /** `words` are what would follow the code in a comment. */
  z.object({ verb: z.literal('settle'), code: z.string(), ruling: requestVerbSchema, words: z.string() }),
  z.object({ verb: z.literal('interrupt'), text: z.string() }),
  z.object({ verb: z.literal('reset') }),
  /** Sends given-up messages again, labelled late. */
  z.object({ verb: z.literal('retry'), messageIds: z.array(z.string()) }),
  /** Lets the waiting messages up to this one past a pause or a backoff. Nothing gets past a dialog. */
  z.object({ verb: z.literal('release'), ordinal: z.number().int() }),
  /** Discards waiting or given-up messages. `waiting` says whom to tell. */
  z.object({
    verb: z.literal('drop'),
    messageIds: z.array(z.string()),
    waiting: z.array(messageTraceSchema).optional(),
  }),
  /** Resumes a hibernated agent for a person who wants to attach. */
  z.object({ verb: z.literal('wake') }),
  /** With no `runner`, to the least loaded. `strandsWork`: unsaved work would stay behind, and nobody has forced it. */
  z.object({ verb: z.literal('move'), runner: z.string().optional(), strandsWork: z.boolean().optional() }),
  /** What a critic used on the work item's behalf. */
  z.object({ verb: z.literal('spend'), usage: usageSchema }),
  /** Takes over what the Python tool knew of a work item. */
  z.object({
    verb: z.literal('import'),
    control: controlSchema.optional(),
    session: z
      .object({ harness: z.string(), paused: z.boolean(), adopt: adoptionSchema, runner: z.string().optional() })
      .optional(),
    pulls: z.array(placeSchema),
    /** The session is our own, and Redis has lost it. */
    wasForgotten: z.boolean().optional(),
  }),
]);
export type OperatorAction = z.infer<typeof actionSchema>;
export type ActionOf<Verb extends OperatorAction['verb']> = Extract<OperatorAction, { verb: Verb }>;

/** A request through the admin API. The dispatcher answers `requestId` with an `OperatorResult`. */
export const operatorEventSchema = z.object({
  type: z.literal('operator'),
  requestId: z.string(),
  actor: z.string(),
  at: z.number(),
  /** Needed by a start and an import, and by anything else that should leave a record where there is none. */
  found: foundTicketSchema.optional(),
  action: actionSchema,
});
export type OperatorEvent = z.infer<typeof operatorEventSchema>;

export const operatorResultSchema = z.object({
  effect: z.enum([
    ...(['spawned', 'running', 'resumed', 'paused', 'stopped', 'cleaned', 'closed', 'reset'] as const),
    ...([
      'queued',
      'asked',
      'linked',
      'released',
      'dropped',
      'imported',
      'moved',
      'recorded',
      'noop',
      'rejected',
    ] as const),
  ]),
  /** With `rejected` or `noop`. */
  reason: z.string().optional(),
  /** The runner that a move chose, or the ref of the work item that has a pull request. */
  subject: z.string().optional(),
  /** The messages that it queued. */
  messageIds: z.array(z.string()).optional(),
  /** A second answer follows under this id: the runner's `CloseReport`, or for a question the notifier's `PostResult`. */
  followUp: z.string().optional(),
  /** What a reset removed, apart from what the runner reports. */
  removed: z.array(z.string()).optional(),
});
export type OperatorResult = z.infer<typeof operatorResultSchema>;

/** Ingest's answer to a `ticket` look-up. */
export const ticketAnswerSchema = z.union([
  foundTicketSchema,
  z.object({ error: z.string(), isPermanent: z.boolean() }),
]);
export type TicketAnswer = z.infer<typeof ticketAnswerSchema>;
