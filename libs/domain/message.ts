import { z } from 'zod';
import { actorSchema, commentLinkSchema, fileSchema, originSchema, placeSchema } from './work-item.ts';

/** One thing to tell a session's agent. */
export const messageSchema = z.object({
  /** Random, so that no comment can forge the footer or the receipt that carries it. */
  id: z.string(),
  /** Its position among the work item's messages. */
  ordinal: z.number().int(),
  /** The start that it belongs to. A message never outlives a stop. */
  generation: z.number().int(),
  /** A `start` asks for a running, briefed agent, and usually has no text. `system` is our own words. */
  kind: z.enum(['start', 'comment', 'operator', 'ci', 'system']),
  /** Ours: what this is and who wrote it, such as "Comment by maintainer". */
  heading: z.string(),
  /** Theirs, already cleaned. */
  text: z.string(),
  author: actorSchema.optional(),
  comment: commentLinkSchema.optional(),
  /** Where it was written, and so where notices about it go. */
  place: placeSchema,
  origin: originSchema,
  writtenAt: z.number(),
  acceptedAt: z.number(),
  files: z.array(fileSchema).optional(),
  /** It was not addressed to the agent, so no answer goes to where it was written. */
  isAside: z.boolean().optional(),
  /** Set when it comes back after a give-up. */
  late: z.boolean().optional(),
  /** Its comment was deleted while it waited. */
  isDeleted: z.boolean().optional(),
});
export type Message = z.infer<typeof messageSchema>;

/** Comments that are kept from the agent until it is mentioned, and how many older ones did not fit. */
export const missedSchema = z.object({
  comments: z.array(messageSchema.omit({ id: true, ordinal: true, generation: true, acceptedAt: true })),
  leftOut: z.number().int(),
});
export type Missed = z.infer<typeof missedSchema>;

/** A message without its text: all that receipts, notices and the log may know of it. */
export const messageTraceSchema = messageSchema
  .pick({
    id: true,
    kind: true,
    comment: true,
    place: true,
    origin: true,
  })
  .extend({ generation: messageSchema.shape.generation.optional() });
export type MessageTrace = z.infer<typeof messageTraceSchema>;

export function traceOf({ id, kind, comment, place, origin, generation }: MessageTrace): MessageTrace {
  return { id, kind, comment, place, origin, generation };
}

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

/** Why messages wait. Waiting spends no attempt. */
export const holdReasonSchema = z.enum([
  'paused',
  'briefing',
  'starting',
  'working',
  'dialog',
  'draft',
  'usage-limit',
  'receipt',
  'retry',
  'tmux-away',
  'runner-away',
  'admission',
  'capacity',
  'stalled',
  'no-sandbox',
  'disk-full',
]);
export type HoldReason = z.infer<typeof holdReasonSchema>;

/** Each completes the sentence "Messages wait because…". */
export const HOLD_EXPLANATIONS: Record<HoldReason, string> = {
  paused: 'the work item is paused',
  briefing: 'the thread is still being read from the ticket',
  starting: 'the agent is not ready yet; it may be showing a first-run dialog',
  working: 'the agent is in the middle of a turn',
  dialog: 'the agent is waiting for a person to answer a request, or a dialog in its terminal',
  draft: "someone has left unsent text in the agent's input box",
  'usage-limit': "a usage limit of the agent's model has been reached",
  receipt: 'the agent has not yet confirmed the last message',
  retry: 'the last attempt failed and will be tried again',
  'tmux-away': "the host's tmux server is not running or does not answer",
  'runner-away': 'the runner that hosts this session is not running',
  admission: 'room for its agent is being made',
  capacity: 'the host is running as many agents as it may, so this one is queued',
  'no-sandbox': 'no agent starts without its sandbox, and that cannot start on the host',
  'disk-full': "the host's disk is full",
  stalled: 'the agent is in a turn, but has shown no sign of life for a long time',
};

export const threadEntrySchema = z.object({
  nodeId: z.string().optional(),
  heading: z.string(),
  text: z.string(),
  writtenAt: z.number(),
  /** For a delivered comment, so that the agent can reply to it. */
  source: messageSchema.pick({ id: true, place: true, comment: true }).optional(),
});
export type ThreadEntry = z.infer<typeof threadEntrySchema>;

/** The ticket as it stood when its start was approved, cleaned. */
export const briefingSchema = z.object({
  generation: z.number().int(),
  title: z.string(),
  body: z.string(),
  author: z.string().optional(),
  thread: z.array(threadEntrySchema),
  files: z.array(fileSchema).optional(),
  /** What is missing from the thread, and why. */
  gap: z.string().optional(),
});
export type Briefing = z.infer<typeof briefingSchema>;
