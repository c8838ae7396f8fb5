import { z } from 'zod';

/** What the passing of time brings about. */
export const choreEventSchema = z.object({
  type: z.literal('chore'),
  chore: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('expire') }),
    /** The message with this ordinal has waited long for a runner that is away. */
    z.object({ kind: z.literal('runner-away'), ordinal: z.number().int() }),
  ]),
});
export type ChoreEvent = z.infer<typeof choreEventSchema>;
