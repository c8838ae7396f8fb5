import { settingsFor } from '../../../libs/config/settings.ts';
import { addressTo, believedIssues, credenceOf, isSameOwner, mayAskForStart } from '../../../libs/domain/hearing.ts';
import type { ChecksEvent, FoundTicket, Happening, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { type Ref, workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { ifThere } from '../../../libs/platform/errors.ts';
import { formatRef, refKey } from '../../../libs/platform/refs.ts';
import { findSession, linkedRecord } from '../../../libs/store/links.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import { undecidedSince } from '../accept.ts';
import { asApproved } from '../approved-text.ts';
import { issueHints } from './issue-hints.ts';

/** What the dispatcher needs in order to route a pull request's event. No request is spent on what it will not look at. */
export interface Reading {
  named: Ref[];
  /** A session that the event may be for. */
  record: WorkItemRecord | undefined;
  /** That session is the pull request's own, or the dispatcher has linked it. */
  isSettled: boolean;
}

export async function readNamedIssues({ store, config, platforms }: Connected, event: Happening): Promise<Reading> {
  const { item } = event;
  const known = await findSession(store, item);
  if (known) return { named: [], record: known, isSettled: true };
  const settings = settingsFor(config(), item);
  const closing =
    credenceOf(event, settings) === 'none' ? [] : await platforms.codeHost(item.code).pulls?.readClosingIssues?.(item);
  const named = [...(closing ?? []), ...(await issueHints(store, event))];
  return { named, record: await findSession(store, item, believedIssues(event, named, settings)), isSettled: false };
}

/** The session's ticket if the event may start it again. With no session, the named ones up to the first open issue. */
export async function readIssues(
  context: Connected,
  event: TicketEvent,
  { named, record }: Reading,
): Promise<FoundTicket[]> {
  const { item: pull } = event;
  const settings = settingsFor(context.config(), pull);
  if (record && (record.item.kind === 'pull' || !mayAskForStart(event, settings))) return [];
  const first = record ?? (await linkedRecord(context.store, pull));
  const others = record ? [] : believedIssues(event, named, settings).filter((issue) => isSameOwner(issue, pull));
  for (const ref of new Map([...(first ? [first.item] : []), ...others].map((each) => [refKey(each), each])).values()) {
    const found = await ifThere(context.platforms.tracker(ref).findTicket(ref));
    // A redirect may have led to another ticket, even another owner's.
    const isKnown = found && first && workItemId(found.item) === workItemId(first.item);
    const isOpenIssue = found?.item.kind === 'issue' && found.ticket.open;
    if (found && (record ? isKnown : isOpenIssue && (isKnown || isSameOwner(found.item, pull))))
      return [await asApproved(context, found, event)];
    if (found) continue;
    const fields = { ...traceFields(event), work_item: formatRef(pull), issue: formatRef(ref), reason: 'not-found' };
    await context.audit.alone(auditEvent('routing.linkage_dropped', fields));
  }
  return [];
}

/** Queues the events in the pull request's inbox for the dispatcher to route, or where it has settled that they go. */
export async function handOver(
  context: Connected,
  transaction: Transaction,
  events: readonly (TicketEvent | ChecksEvent)[],
  { named, record, isSettled }: Reading,
  read: FoundTicket[] = [],
): Promise<void> {
  const { inbox } = context.lanes;
  const [pullId] = events.map(({ item }) => workItemId(item));
  if (!pullId) return;
  const recipient =
    isSettled && record && (await undecidedSince(context, pullId)) === undefined && (read[0] ?? { item: record.item });
  for (const event of events) {
    if (recipient) inbox.append(transaction, workItemId(recipient.item), addressTo(recipient, event));
    else inbox.append(transaction, pullId, { ...event, claims: { named, read } });
  }
}
