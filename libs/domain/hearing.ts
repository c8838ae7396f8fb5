import type { Settings } from '../config/settings.ts';
import { isMarked } from '../text/marker.ts';
import type { FoundTicket, Happening, Ticket, TicketEvent } from './inbox/ticket-events.ts';
import { isGroup } from './roster.ts';
import { type Actor, type Ref, workItemId } from './work-item.ts';

/**
 * `authorizedUsers` holds lower-case logins, `id:<number>` entries, and logins that `bindLogins` has tied to an id.
 * Deleted accounts appear as `ghost`.
 */
export function isAuthorized(actor: Actor | undefined, authorizedUsers: readonly string[]): actor is Actor {
  if (!actor) return false;
  const login = actor.login.toLowerCase();
  const logins = [login, ...(actor.aliases ?? []).map((alias) => alias.toLowerCase())];
  const names = [`id:${actor.id}`, ...logins.flatMap((each) => [each, `${each}=${actor.id}`])];
  return login !== 'ghost' && names.some((name) => authorizedUsers.includes(name));
}

/** For those who do not know who is in a group. The dispatcher's lists hold none, so there it is exact. */
export function mayBeAuthorized(actor: Actor | undefined, authorizedUsers: readonly string[]): actor is Actor {
  return isAuthorized(actor, authorizedUsers) || (actor !== undefined && authorizedUsers.some(isGroup));
}

/** A login stays with the account that first used it here, so whoever takes it after a rename is a stranger. */
export function bindLogins(authorizedUsers: readonly string[], idOf: (login: string) => string | undefined): string[] {
  return authorizedUsers.map((entry) => (idOf(entry) ? `${entry}=${idOf(entry)}` : entry));
}

// The dispatcher decides with these. Ingest asks them too, but only to spend no request on what will be dropped.

/** Platforms' times are whole seconds, so ours are compared no finer. */
export function isEarlier(at: number, than: number): boolean {
  return Math.floor(at / 1000) < Math.floor(than / 1000);
}

export function isSince(at: number, since: number): boolean {
  return !isEarlier(at, since);
}

export function isSameLabel(first: string, second: string): boolean {
  return first.toLowerCase() === second.toLowerCase();
}

export function authorOf({ author: login, authorId: id = '' }: Ticket): Actor | undefined {
  return login === undefined ? undefined : { id, login, isBot: login.endsWith('[bot]') };
}

export function isByAuthorizedUser(ticket: Ticket, { authorizedUsers }: Settings): boolean {
  return isAuthorized(authorOf(ticket), authorizedUsers);
}

/** False for a stranger's comment, one of our own, and a label that is not ours. */
export function isHeard(event: TicketEvent, settings: Settings): boolean {
  if (event.type === 'label') return isSameLabel(event.label, settings.autoExecuteLabel);
  if (event.type === 'assignment') return settings.triggers.assignment;
  return !('body' in event) || (!isMarked(event.body) && mayBeAuthorized(event.actor, settings.authorizedUsers));
}

export function needsStartCommand({ control }: Settings): boolean {
  return control.enabled && control.requireStartCommand;
}

/** Whether it may start a session by mention or by assignment. Errs towards yes. */
export function mayCallOnUs(event: TicketEvent, { triggers }: Settings): boolean {
  if (event.type === 'assignment') return triggers.assignment;
  if (event.type === 'state') return triggers.mention && event.change === 'opened' && event.ticket.body.includes('@');
  return triggers.mention && event.type === 'comment' && event.body.includes('@');
}

/** Errs towards yes. */
export function mayAskForStart(event: TicketEvent, settings: Settings): boolean {
  if (mayCallOnUs(event, settings)) return true;
  const { control } = settings;
  if (event.type !== 'comment') return event.type === 'label';
  const body = event.body.toLowerCase();
  const wordsOf = (keyword: string): string[] => keyword.toLowerCase().split(/\s+/);
  return [control.keywords.start, control.keywords.do].some(
    (keyword) => keyword && wordsOf(keyword).every((word) => body.includes(word)),
  );
}

/**
 * Which of the issues that a pull request names we believe it delivers. Anyone can write "Fixes #15" on a fork and
 * choose what its checks print. So it takes an authorized user, or a branch that needed write access under that owner.
 */
export function credenceOf({ item, ticket, actor }: Happening, settings: Settings): 'all' | 'same-owner' | 'none' {
  // A bot answers every pull request, whoever opened it.
  const { authorizedUsers } = settings;
  if (mayBeAuthorized(authorOf(ticket), authorizedUsers) || (mayBeAuthorized(actor, authorizedUsers) && !actor.isBot))
    return 'all';
  return item.head?.fromFork === false ? 'same-owner' : 'none';
}

export function believedIssues(event: Happening, named: readonly Ref[], settings: Settings): Ref[] {
  const credence = credenceOf(event, settings);
  return named.filter((issue) => credence === 'all' || (credence === 'same-owner' && isSameOwner(issue, event.item)));
}

export function isSameOwner(first: Ref, second: Ref): boolean {
  return first.owner.toLowerCase() === second.owner.toLowerCase();
}

const UNREAD: Ticket = { body: '', labels: [], open: false };

/** A pull request's event, for the inbox of the issue that it delivers. The ticket is read only if it may start a session. */
export function addressTo<Event extends Happening>(
  { item, ticket }: Pick<FoundTicket, 'item'> & Partial<FoundTicket>,
  event: Event,
): Event {
  if (workItemId(item) === workItemId(event.item)) return { ...event, claims: undefined };
  // The label on either one opts the work in.
  const labelled = ticket && { ...ticket, labels: [...ticket.labels, ...event.ticket.labels] };
  return { ...event, claims: undefined, delivers: item, ticket: labelled ?? UNREAD };
}
