import { z } from 'zod';
import { processRequestSchema, saidSchema } from '../process/requests.ts';

const paths = z.array(z.string()).optional();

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
    error: z.string().optional(),
  }),
  /** What the pull requests change, then that and what the checkout changes. No `paths`: it is unknown. */
  z.object({ kind: z.literal('pull-files'), approval: saidSchema, paths }),
  z.object({ kind: z.literal('changed-files'), approval: saidSchema, paths }),
  /** The dispatcher answers `requestId` with a `ProcessResult`. */
  z.object({ kind: z.literal('request'), requestId: z.string(), request: processRequestSchema }),
  z.object({ kind: z.literal('label-failed'), error: z.string() }),
]);
export type ProcessNews = z.infer<typeof newsSchema>;
export type NewsOf<Kind extends ProcessNews['kind']> = Extract<ProcessNews, { kind: Kind }>;

export const processEventSchema = z.object({ type: z.literal('process'), news: newsSchema });
