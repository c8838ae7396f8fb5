import { z } from 'zod';
import { originSchema } from './origin.ts';
import { actorSchema, commentLinkSchema, placeSchema } from './work-item.ts';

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
  /** Set when it comes back after a give-up. */
  late: z.boolean().optional(),
});
export type Message = z.infer<typeof messageSchema>;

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
