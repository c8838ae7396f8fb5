import { settingsFor } from '../../libs/config/settings.ts';
import { isByAuthorizedUser, mayAskForStart, mayBeAuthorized, needsStartCommand } from '../../libs/domain/hearing.ts';
import type { FoundTicket, TicketEvent } from '../../libs/domain/inbox/ticket-events.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { ifAllowed } from '../../libs/platform/errors.ts';
import { platformOf } from '../../libs/platform/registry.ts';

/**
 * A ticket that was read after an event may hold an outsider's later edit. If the event could start a session, this
 * puts back the title and description that the person saw. `seenBefore` is the description in an earlier poll.
 */
export async function asApproved(
  { config, platforms }: Connected,
  { item, ticket }: FoundTicket,
  event: TicketEvent,
  seenBefore?: string,
): Promise<FoundTicket> {
  const settings = settingsFor(config(), item);
  const couldStart = mayAskForStart(event, settings) || !needsStartCommand(settings);
  if (!couldStart || !mayBeAuthorized(event.actor, settings.authorizedUsers) || isByAuthorizedUser(ticket, settings))
    return { item, ticket: { ...ticket, readLater: true } };

  const tracker = platforms.tracker(item);
  const description = await tracker.readDescription?.(item, event.at);
  // Without them, the briefing says that the title may have been edited.
  const changes = await ifAllowed(tracker.readChanges(item));
  // Nobody has read an edit that shares its second with their start.
  const [title = item.title] =
    changes?.flatMap((each) => (each.type === 'title' && each.at >= event.at ? each.from : [])) ?? [];
  let body = description ? ticket.body : (seenBefore ?? ticket.body);
  if (description?.outcome === 'earlier') body = description.text;
  if (description?.outcome === 'lost')
    body = `(The description is withheld: it was edited after the start, and ${platformOf(item).title} no longer has the approved text. Ask for the task on the ticket.)`;
  return { item: { ...item, title }, ticket: { ...ticket, body, readLater: !description || !changes } };
}
