import { z } from 'zod';
import { foundTicketSchema } from './inbox/operator-events.ts';

/** Ingest's answer to a `ticket` look-up. */
export const ticketAnswerSchema = z.union([
  foundTicketSchema,
  z.object({ error: z.string(), isPermanent: z.boolean() }),
]);
export type TicketAnswer = z.infer<typeof ticketAnswerSchema>;
