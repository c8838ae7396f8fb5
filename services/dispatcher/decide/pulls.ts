import { addressTo, believedIssues, credenceOf, isSameOwner } from '../../../libs/domain/hearing.ts';
import type { ChecksEvent, FoundTicket, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { type Place, placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, refKey } from '../../../libs/platform/refs.ts';
import type { Decision, Neighbour } from './decision.ts';

/** From now on the pull request's events reach this work item, whatever its code host says of the link. */
export function linkPull(decision: Decision, pull: Place): 'linked' | 'known' {
  const { record } = decision;
  const pullId = workItemId(pull);
  if (record.pulls?.some(({ place }) => workItemId(place) === pullId)) return 'known';
  record.pulls = [...(record.pulls ?? []), { place: placeOf(pull) }];
  decision.effects.push({ type: 'link', pullId, linked: true });
  decision.log('session.pr_linked', { pull_request: formatRef(pull) });
  return 'linked';
}

export function unlinkPulls({ record, effects }: Decision): void {
  for (const { place } of record.pulls ?? []) effects.push({ type: 'link', pullId: workItemId(place), linked: false });
  record.pulls = undefined;
}

/** Each costs three requests, which the first prompt waits for. */
const MOST_PULLS = 5;

export function notePullBeforeStart(record: WorkItemRecord, pull: Place): void {
  record.pullsBeforeStart = latest([...(record.pullsBeforeStart ?? []), placeOf(pull)]);
}

/** The pull requests whose reviews belong in the work item's briefing. */
export function briefedPulls({ item, pulls = [], pullsBeforeStart = [] }: WorkItemRecord): Place[] {
  return item.kind === 'pull' ? [placeOf(item)] : latest([...pulls.map(({ place }) => place), ...pullsBeforeStart]);
}

function latest(pulls: Place[]): Place[] {
  const isLastMention = (pull: Place, index: number): boolean =>
    pulls.findLastIndex((other) => workItemId(other) === workItemId(pull)) === index;
  return pulls.filter(isLastMention).slice(-MOST_PULLS);
}

/** The work item that has the pull request now, unless that is this one. */
export function otherOwner({ record, circumstances }: Decision, pull: Place): Neighbour | undefined {
  const owner = circumstances.owners?.get(workItemId(pull));
  return owner && workItemId(owner.item) !== workItemId(record.item) ? owner : undefined;
}

/**
 * Passes on a pull request's event that is another work item's, and says whether it did. An open session comes first:
 * its own, its link's, a named issue's. Then an issue that could have one, and last the pull request itself.
 */
export function forwardElsewhere(decision: Decision, event: TicketEvent | ChecksEvent): boolean {
  const owner = otherOwner(decision, event.item);
  const { claims, delivers } = event;
  if (delivers) {
    // Another work item has got the link since this was addressed.
    const isTaken = owner?.hasOpenSession === true;
    if (isTaken) decision.effects.push({ type: 'forward', event: addressTo({ item: owner.item }, event) });
    return isTaken;
  }
  if (!claims || decision.openSession) return false;

  const believed = believedIssues(event, claims.named, decision.settings);
  const [disbelieved] = owner?.hasOpenSession || credenceOf(event, decision.settings) !== 'none' ? [] : claims.named;
  if (disbelieved)
    decision.log('routing.linkage_dropped', { issue: formatRef(disbelieved), reason: 'unauthorized-fork' });
  const named = believed.map((issue) => decision.circumstances.openSessions?.get(refKey(issue)));
  // A merge closes its issue, and the news of that may come first.
  const isMerge = event.type === 'state' && event.change === 'merged';
  const withSession =
    owner && (owner.hasOpenSession || isMerge) ? owner.item : named.find((item) => item?.kind === 'issue');
  // A description must not be able to start an agent in a stranger's repository.
  const isOurs = ({ item }: FoundTicket): boolean =>
    (owner !== undefined && workItemId(owner.item) === workItemId(item)) ||
    believed.some((issue) => isSameOwner(issue, event.item));
  const recipient = withSession
    ? (claims.read.find(({ item }) => workItemId(item) === workItemId(withSession)) ?? { item: withSession })
    : claims.read.find((found) => found.item.kind === 'issue' && found.ticket.open && isOurs(found));
  if (recipient) decision.effects.push({ type: 'forward', event: addressTo(recipient, event) });
  return recipient !== undefined;
}
