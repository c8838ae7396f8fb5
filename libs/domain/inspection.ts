import { z } from 'zod';

/** A question that only a session's host can answer. The runner answers `requestId` with an `InspectionResult`. */
export const inspectionSchema = z.object({
  kind: z.enum(['screen', 'unsaved-work']),
  itemId: z.string(),
  requestId: z.string(),
});
export type Inspection = z.infer<typeof inspectionSchema>;

/** The pane's rows as plain text, or what removing the checkout would lose. Null when there is no pane or checkout. */
export const inspectionResultSchema = z.object({ lines: z.array(z.string()).nullable() });
export type InspectionResult = z.infer<typeof inspectionResultSchema>;
