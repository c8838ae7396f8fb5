import { z } from 'zod';

/** What a new daemon tells the `the-loop start` that launched it. */
export const startReportSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.enum(['ready', 'already-running']) }),
  z.object({ outcome: z.literal('failed'), error: z.string() }),
]);
export type StartReport = z.infer<typeof startReportSchema>;
