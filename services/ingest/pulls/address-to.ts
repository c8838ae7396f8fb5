import type { Happening, Ticket } from '../../../libs/domain/inbox/ticket-events.ts';
import { type WorkItem, workItemId } from '../../../libs/domain/work-item.ts';

/** Whose inbox a pull request's events go to. The ticket is read only for an event that may start a session. */
export interface Recipient {
  item: WorkItem;
  ticket?: Ticket;
}

const UNREAD: Ticket = { body: '', labels: [], open: false };

export function addressTo<Event extends Happening>({ item, ticket }: Recipient, event: Event): Event {
  if (workItemId(item) === workItemId(event.item)) return event;
  // The label on either one opts the work in.
  const labels = [...(ticket?.labels ?? []), ...event.ticket.labels];
  return { ...event, delivers: item, ticket: ticket ? { ...ticket, labels, readLater: true } : UNREAD };
}
