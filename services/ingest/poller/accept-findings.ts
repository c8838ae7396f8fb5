import { settingsFor } from '../../../libs/config/settings.ts';
import { isHeard, isSince, mayAskForStart, mayCallOnUs } from '../../../libs/domain/hearing.ts';
import type { HistoryEvent, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { type Ref, workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { ifThere } from '../../../libs/platform/errors.ts';
import { findSession } from '../../../libs/store/links.ts';
import type { PollState } from '../../../libs/store/polls.ts';
import { markHeardOf, readSeen, repeatKeys } from '../../../libs/store/seen.ts';
import { accept, untilRouted } from '../accept.ts';
import { asApproved } from '../approved-text.ts';
import { issueHints } from '../pulls/issue-hints.ts';
import { inOrder, type Survey } from './survey.ts';
import { isWanted } from './targets.ts';

const ROUTING_PATIENCE_MS = 5000;

/** Returns the number of new events. */
export async function acceptFindings(survey: Survey, texts: PollState['texts']): Promise<number> {
  const { context, target } = survey;
  const { store, lanes } = context;
  const settings = settingsFor(await context.settledConfig(), target);
  const closes = new Map<number, Ref[]>();
  /** The keys of the new events. One may be both in a history and among the news. */
  const fresh = new Set<string | undefined>();

  async function isAskedFor(found: TicketEvent | HistoryEvent): Promise<boolean> {
    const { item } = found;
    // A call on our account needs no label, so a source's label does not keep it out.
    const isCall = found.type !== 'history' && mayCallOnUs(found, settings);
    if (isWanted(target, found, isCall) || (await findSession(store, item, await issueHints(store, found))))
      return true;
    if (item.kind !== 'pull' || found.type !== 'comment' || !isHeard(found, settings)) return false;
    if (!closes.has(item.number)) {
      // Only the code host knows of a link that was made by hand, and a listing of issues does not have the branch.
      const whole = item.head ? undefined : await ifThere(survey.tracker.findTicket(item));
      const linked = (await survey.pulls?.readClosingIssues?.(item)) ?? [];
      closes.set(item.number, [...linked, ...(whole ? await issueHints(store, whole) : [])]);
    }
    return Boolean(await findSession(store, item, closes.get(item.number)));
  }

  const isRepeat = async (event: TicketEvent): Promise<boolean> => (await readSeen(store, repeatKeys(event))).size > 0;

  async function approved(event: TicketEvent): Promise<TicketEvent> {
    const seenBefore = texts.find(({ number, at }) => number === event.item.number && at <= event.at)?.body;
    const isGone = survey.gone.has(event.item.number);
    return isGone ? event : { ...event, ...(await asApproved(context, event, event, seenBefore)) };
  }

  async function acceptHistory(history: HistoryEvent): Promise<void> {
    if (!(await isAskedFor(history))) return;
    const first = history.events.findIndex(
      (event) => mayAskForStart(event, settings) && isSince(event.at, history.from),
    );
    const events = [...history.events];
    for (const [index, event] of history.events.entries()) {
      if (first < 0 || index < first || (await isRepeat(event))) continue;
      events[index] = await approved(event);
      fresh.add(repeatKeys(event)[0]);
    }
    await store.write((transaction) => {
      markHeardOf(transaction, workItemId(history.item));
      lanes.inbox.append(transaction, workItemId(history.item), { ...history, events });
    });
  }

  /** The pull request of the latest comment, which may still be on its way to an inbox. */
  let underWay: string | undefined;
  let isRoutingStuck = false;
  const starts = new Map<TicketEvent, TicketEvent>();
  async function acceptEvent(found: TicketEvent): Promise<void> {
    if ((await isRepeat(found)) || !(await isAskedFor(found))) return;
    const { item, origin } = found;
    const event = starts.get(found) ?? (await approved(found));
    if (isHeard(found, settings) && underWay && !isRoutingStuck && underWay !== workItemId(item)) {
      isRoutingStuck = (await untilRouted(context, [underWay], ROUTING_PATIENCE_MS)) === 'stuck';
      underWay = undefined;
    }
    if ((await accept(context, event, auditEvent('poll.received', { action: origin.action }))) !== 'accepted') return;
    fresh.add(repeatKeys(event)[0]);
    if (isHeard(found, settings) && item.kind === 'pull' && found.type === 'comment') underWay = workItemId(item);
  }

  // Read first, so that a start follows the stop before it at once, and what that stop left unread is briefed.
  for (const found of survey.events.filter((event) => event.type === 'comment' && mayAskForStart(event, settings))) {
    const prepare = async (): Promise<void> => {
      if (!(await isRepeat(found)) && (await isAskedFor(found))) starts.set(found, await approved(found));
    };
    if (!survey.isHeld(found)) await survey.attempt(prepare, found.item.number, 'everything');
  }
  // Behind a webhook nearly all are repeats, and one round trip for each would hold up the few that are not.
  const seen = await readSeen(store, survey.events.flatMap(repeatKeys));
  const unseen = inOrder(survey.events).filter((event) => !repeatKeys(event).some((key) => seen.has(key)));
  for (const found of [...survey.histories, ...unseen]) {
    const take = (): Promise<void> => (found.type === 'history' ? acceptHistory(found) : acceptEvent(found));
    if (!survey.isHeld(found)) await survey.attempt(take, found.item.number, 'everything');
  }
  return fresh.size;
}
