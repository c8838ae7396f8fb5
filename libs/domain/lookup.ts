import { z } from 'zod';
import { briefingSchema } from './briefing.ts';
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
