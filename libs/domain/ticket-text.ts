import { cleanText } from '../text/clean-text.ts';
import { visibleText } from '../text/visible-text.ts';
import type { FoundTicket, TicketEdit } from './inbox/ticket-events.ts';

// Apart from the schemas, which every command and each agent's tool server load: this needs the Markdown parser.

/** As an agent is given it. */
export function textOf({ item, ticket }: FoundTicket, part: TicketEdit['parts'][number]): string {
  return (part === 'title' ? cleanText(item.title) : visibleText(ticket.body)).text;
}
