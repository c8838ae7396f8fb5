import { createHash } from 'node:crypto';
import { z } from 'zod';
import { cleanText } from '../text/clean-text.ts';
import { visibleText } from '../text/visible-text.ts';
import type { FoundTicket, TicketEdit } from './inbox/ticket-events.ts';

// A platform says that something was updated for many reasons besides an edit, so texts are compared.

/** One state of a text. `at` is when it was written or edited, by its platform's clock. */
export const versionSchema = z.object({
  digest: z.string(),
  at: z.number(),
  /** An outsider made it: its digest with no box ticked. */
  unapproved: z.string().optional(),
});
export type Version = z.infer<typeof versionSchema>;

export type TicketPart = TicketEdit['parts'][number];

export function digestOf(text: string): string {
  return createHash('sha256').update(text.replace(/\r\n?/g, '\n').trim()).digest('base64url').slice(0, 12);
}

/** As an agent is given it. */
export function textOf({ item, ticket }: FoundTicket, part: TicketPart): string {
  return (part === 'title' ? cleanText(item.title) : visibleText(ticket.body)).text;
}
