import type { Settings } from '../config/settings.ts';
import { isMarked } from '../text/marker.ts';
import { isAuthorized, isSameLabel } from './hearing.ts';
import { type InboxEvent, sightingIn } from './inbox/inbox-event.ts';
import type { WorkItemRecord } from './record.ts';
import { isGroup, OWN_ACCOUNT, type Rosters, withMembers } from './roster.ts';
import type { Actor, WorkItem } from './work-item.ts';

// Whether enough is known of the people in an event to decide it.

interface Case {
  settings: Settings;
  /** An approval may be at stake. */
  isWalking: boolean;
  rosters: Rosters;
}

/** The work item whose settings judge an event in its inbox, under its latest name. */
export function itemJudging(record: WorkItemRecord | undefined, event: InboxEvent): WorkItem | undefined {
  const sighting = sightingIn(event);
  return sighting && (!record || sighting.at >= record.itemAt) ? sighting.item : record?.item;
}

/** Those on whose standing it depends whether the event is obeyed. */
export function peopleAtStake(event: InboxEvent, settings: Settings): Actor[] {
  const present = (...people: (Actor | undefined)[]): Actor[] => people.flatMap((each) => each ?? []);
  if ('body' in event && isMarked(event.body)) return [];
  switch (event.type) {
    case 'comment':
      return present(event.actor);
    case 'ticket-edit':
      return present(event.actor, ...(event.couldBe ?? []));
    case 'comment-edit':
      return present(event.actor, event.author, ...(event.couldBe ?? []));
    case 'assignment':
      return settings.triggers.assignment ? present(event.actor) : [];
    case 'label':
      return event.present && isSameLabel(event.label, settings.autoExecuteLabel) ? present(event.actor) : [];
    case 'state':
      return event.change.endsWith('opened') ? present(event.actor) : [];
    case 'history':
      return event.events.flatMap((each) => peopleAtStake(each, settings));
    default:
      return [];
  }
}

/** Rosters read before this are too old for an event that was accepted at that time. */
export function freshSince(acceptedAt: number, { membershipCacheSeconds }: Settings): number {
  return acceptedAt - membershipCacheSeconds * 1000;
}

export function freshOnes(rosters: Rosters, since: number): Rosters {
  return new Map([...rosters].filter(([, { readAt }]) => readAt >= since));
}

/** The groups that must be read before the event is decided. Someone who is listed by name needs none. */
export function groupsLacking(event: InboxEvent, acceptedAt: number, { settings, isWalking, rosters }: Case): string[] {
  const fresh = freshOnes(rosters, freshSince(acceptedAt, settings));
  const isIn = (actor: Actor, people: readonly string[]): boolean => isAuthorized(actor, withMembers(people, fresh));
  const inDoubt = (actor: Actor, people: readonly string[] = []): string[] =>
    isIn(actor, people)
      ? []
      : people.filter(
          (entry) => isGroup(entry) && (fresh.get(entry)?.unsure?.ids.includes(actor.id) ?? !fresh.has(entry)),
        );
  const lacking = peopleAtStake(event, settings).flatMap((actor) => {
    if (!isIn(actor, settings.authorizedUsers)) return inDoubt(actor, settings.authorizedUsers);
    // Whoever may halt an agent must not have to wait for that.
    if (isHalt(event, settings)) return [];
    const narrower = isWalking && 'body' in event ? [settings.approvers, settings.securityApprovers] : [];
    const own = mayAddressUs(event, settings) && !rosters.has(OWN_ACCOUNT) ? [OWN_ACCOUNT] : [];
    return [...narrower.flatMap((people) => inDoubt(actor, people)), ...own];
  });
  return [...new Set(lacking)];
}

function isHalt(event: InboxEvent, { control: { keywords } }: Settings): boolean {
  const said = event.type === 'comment' && event.reviewState === undefined && event.body.trim().toLowerCase();
  return (
    Boolean(said) &&
    [keywords.stop, keywords.pause, keywords.interrupt].some((keyword) => keyword.toLowerCase() === said)
  );
}

export function mayAddressUs(event: InboxEvent, { triggers }: Settings): boolean {
  if (event.type === 'assignment') return triggers.assignment;
  if (event.type === 'state') return triggers.mention && event.ticket.body.includes('@');
  return (
    'body' in event && (triggers.mention || triggers.mentionOnly) && event.body.includes('@') && !isMarked(event.body)
  );
}
