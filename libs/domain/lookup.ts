import { z } from 'zod';
import { diffCursorSchema, diffPageSchema, transcriptCursorSchema, transcriptPageSchema } from './agent-work.ts';
import { briefingSchema } from './message.ts';
import { noticeSchema } from './notice.ts';
import { saidSchema } from './process/requests.ts';
import { sourceSchema } from './process/work.ts';
import { originSchema, placeSchema, refSchema, repositorySchema } from './work-item.ts';

/** What the start itself told us. It travels with the look-up, so the briefing shows the ticket as approved. */
export const startSnapshotSchema = z.object({
  briefing: briefingSchema,
  at: z.number(),
  commentId: z.string().optional(),
});

const processLookupSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('harness-config'), place: repositorySchema, generation: z.number().int() }),
  z.object({ kind: z.literal('checklist'), place: placeSchema, tag: z.string(), execute: saidSchema }),
  z.object({
    kind: z.literal('pull-files'),
    pulls: z.array(placeSchema),
    approval: saidSchema.optional(),
    /** The decisions that must still stand. */
    sources: z.array(sourceSchema).default([]),
    /** It waits until then, and gives way to any later question. */
    notBefore: z.number().optional(),
  }),
]);
export type ProcessLookup = z.infer<typeof processLookupSchema>;

/** A question for a platform. Ingest asks it, and the answer comes back through the work item's inbox. */
export const lookupSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('thread'),
    place: placeSchema,
    start: startSnapshotSchema,
    /** Pull requests whose reviews belong to the thread: the work item itself, or those linked to it. */
    pulls: z.array(placeSchema).optional(),
    /** Read this repository's config too. */
    configFrom: repositorySchema.optional(),
  }),
  /** Queued under the ref, since the id is what it asks for. Ingest answers `requestId` with a `TicketAnswer`. */
  z.object({
    kind: z.literal('ticket'),
    ref: refSchema,
    requestId: z.string(),
  }),
  /** For a webhook that does not say which label changed. The changes come in as events. */
  z.object({ kind: z.literal('labels'), place: placeSchema, since: z.number(), origin: originSchema }),
  /** Ingest stores those that are older than `since`, and answers `requestId` with `read` or `failed`. */
  z.object({
    kind: z.literal('rosters'),
    place: placeSchema,
    groups: z.array(z.string()),
    since: z.number(),
    requestId: z.string(),
  }),
  /** The notice is posted if its addressee works on the repository. With `isKnown`, the event itself said so. */
  z.object({ kind: z.literal('collaborator'), actorId: z.string(), isKnown: z.boolean(), notice: noticeSchema }),
  /** Queued under `processLookupKey`. */
  z.object({ kind: z.literal('process'), itemId: z.string(), question: processLookupSchema }),
]);
export type Lookup = z.infer<typeof lookupSchema>;

/** Apart from the work item's own key, so that no briefing waits behind the process. */
export function processLookupKey(itemId: string): string {
  return `process:${itemId}`;
}

export function lookupKey(itemId: string, { kind }: Lookup): string {
  if (kind === 'collaborator') return `${kind}:${itemId}`;
  return kind === 'process' ? processLookupKey(itemId) : itemId;
}

/** Names a pull request by its number, or else by the commit at its head. */
export const checksRequestSchema = z.object({
  repository: repositorySchema,
  pull: z.union([z.object({ number: z.number().int() }), z.object({ sha: z.string() })]),
  origin: originSchema,
});
export type ChecksRequest = z.infer<typeof checksRequestSchema>;

/** A question that only a session's host can answer. The runner answers `requestId` with an `InspectionResult`. */
const inspectionSchema = z.object({
  kind: z.enum(['screen', 'unsaved-work', 'shell', 'transcript', 'diff']),
  itemId: z.string(),
  inColour: z.boolean().optional(),
  cursor: transcriptCursorSchema.extend(diffCursorSchema.shape).optional(),
  requestId: z.string(),
});
export type Inspection = z.infer<typeof inspectionSchema>;

/** What the process needs from a checkout. Answers go through the work item's inbox. */
const processTaskSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('gate'), itemId: z.string(), requestId: z.string(), node: z.string() }),
  z.object({ kind: z.literal('changed-files'), itemId: z.string(), approval: saidSchema.optional() }),
  /** The runner answers `requestId` with a `Review`. */
  z.object({
    kind: z.literal('critic'),
    itemId: z.string(),
    requestId: z.string(),
    critic: z.string(),
    context: z.string(),
  }),
  z.object({ kind: z.literal('mirror'), itemId: z.string() }),
]);
export type ProcessTask = z.infer<typeof processTaskSchema>;

/** A fetch or a critic may take long, so each work item has lines of its own in its runner's lane. */
export function processTaskKey(runner: string, { kind, itemId }: Pick<ProcessTask, 'kind' | 'itemId'>): string {
  return `${runner}/${kind === 'critic' ? kind : 'process'}/${itemId}`;
}

export const runnerTaskSchema = z.union([inspectionSchema, processTaskSchema]);
export type RunnerTask = z.infer<typeof runnerTaskSchema>;

/** `lines` are the pane's rows, what removing the checkout would lose, or a shell's id. Null when there is no pane or checkout. */
export const inspectionResultSchema = z.object({
  lines: z.array(z.string()).nullable(),
  transcript: transcriptPageSchema.optional(),
  diff: diffPageSchema.optional(),
  error: z.string().optional(),
});
export type InspectionResult = z.infer<typeof inspectionResultSchema>;
