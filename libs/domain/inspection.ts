import { z } from 'zod';
import { saidSchema } from './process/requests.ts';

/** A question that only a session's host can answer. The runner answers `requestId` with an `InspectionResult`. */
const inspectionSchema = z.object({
  kind: z.enum(['screen', 'unsaved-work']),
  itemId: z.string(),
  requestId: z.string(),
});
export type Inspection = z.infer<typeof inspectionSchema>;

/** What the process needs from a checkout. Answers go through the work item's inbox. */
const processTaskSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('gate'), itemId: z.string(), requestId: z.string(), node: z.string() }),
  z.object({ kind: z.literal('changed-files'), itemId: z.string(), approval: saidSchema, paths: z.array(z.string()) }),
  z.object({ kind: z.literal('mirror'), itemId: z.string() }),
]);
export type ProcessTask = z.infer<typeof processTaskSchema>;

export const runnerTaskSchema = z.union([inspectionSchema, processTaskSchema]);
export type RunnerTask = z.infer<typeof runnerTaskSchema>;

/** The pane's rows as plain text, or what removing the checkout would lose. Null when there is no pane or checkout. */
export const inspectionResultSchema = z.object({ lines: z.array(z.string()).nullable() });
export type InspectionResult = z.infer<typeof inspectionResultSchema>;
