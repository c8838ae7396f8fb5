import { z } from 'zod';
import { processRequestSchema, saidSchema } from '../process/requests.ts';
import { openPullSchema, pushedSchema, reviewedSchema, sourceSchema } from '../process/work.ts';
import { actorSchema } from '../work-item.ts';

const newsSchema = z.discriminatedUnion('kind', [
  /** The default branch's harness config. With neither field, there is none. */
  z.object({
    kind: z.literal('harness-config'),
    generation: z.number().int(),
    text: z.string().optional(),
    error: z.string().optional(),
  }),
  z.object({
    kind: z.literal('checklist'),
    execute: saidSchema,
    checklist: z.object({ body: z.string(), editedAt: z.number().optional() }).optional(),
    /** Its text after each edit, where the tracker keeps that. */
    revisions: z.array(z.object({ body: z.string(), editor: actorSchema.optional() })).optional(),
    error: z.string().optional(),
  }),
  /** The first half of a look at the work. `approval` is the answer that waits for it. No `pulls`: it has failed. */
  z.object({
    kind: z.literal('pull-files'),
    approval: saidSchema.optional(),
    pulls: z.array(openPullSchema).optional(),
    /** The reviews that request changes to a head as it is now. We may not have been there to hear of them. */
    objections: z.array(z.object({ author: actorSchema, source: sourceSchema })).default([]),
    /** By node id: the decisions that have been dismissed or deleted, and the present words of the others. */
    gone: z.array(z.string()).default([]),
    words: z.record(z.string(), z.object({ body: z.string(), reviewState: z.string().optional() })).default({}),
    error: z.string().optional(),
  }),
  /** The second half, from the runner. No `pushed`: it has failed. */
  z.object({
    kind: z.literal('changed-files'),
    approval: saidSchema.optional(),
    pushed: pushedSchema.optional(),
    reviewed: reviewedSchema,
    /** Whom an agent outside the sandbox is signed in as. */
    agentLogin: z.string().optional(),
    error: z.string().optional(),
  }),
  /** The dispatcher answers `requestId` with a `ProcessResult`. */
  z.object({ kind: z.literal('request'), requestId: z.string(), request: processRequestSchema }),
  z.object({ kind: z.literal('label-failed'), error: z.string() }),
  z.object({ kind: z.literal('status-failed'), error: z.string() }),
  /** The agent has pushed. */
  z.object({ kind: z.literal('pushed') }),
]);
export type ProcessNews = z.infer<typeof newsSchema>;
export type NewsOf<Kind extends ProcessNews['kind']> = Extract<ProcessNews, { kind: Kind }>;

export const processEventSchema = z.object({ type: z.literal('process'), news: newsSchema });
