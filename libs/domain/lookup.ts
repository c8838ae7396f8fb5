import { z } from 'zod';
import { briefingSchema } from './briefing.ts';
import { originSchema } from './origin.ts';
import { placeSchema } from './work-item.ts';

/** What the start itself told us. It travels with the look-up, so the briefing shows the ticket as approved. */
export const startSnapshotSchema = z.object({
  briefing: briefingSchema,
  at: z.number(),
  commentId: z.string().optional(),
});
export type StartSnapshot = z.infer<typeof startSnapshotSchema>;

/** A question for GitHub. Ingest asks it, and the answer comes back through the work item's inbox. */
export const lookupSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('thread'), place: placeSchema, start: startSnapshotSchema }),
  /** Queued under the ref, since the id is what it asks for. Ingest answers `requestId` with a `TicketAnswer`. */
  z.object({
    kind: z.literal('ticket'),
    ref: placeSchema.omit({ repoId: true }),
    requestId: z.string(),
  }),
]);
export type Lookup = z.infer<typeof lookupSchema>;

/** Names a pull request by its number, or else by the commit at its head. */
export const checksRequestSchema = z.object({
  repository: placeSchema.omit({ number: true }),
  pull: z.union([z.object({ number: z.number().int() }), z.object({ sha: z.string() })]),
  origin: originSchema,
});
export type ChecksRequest = z.infer<typeof checksRequestSchema>;
