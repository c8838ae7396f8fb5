import { settingsFor } from '../../../libs/config/settings.ts';
import { mayAskForStart } from '../../../libs/domain/hearing.ts';
import type { CommentEvent, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Notice } from '../../../libs/domain/notice.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { failureOf, ifThere } from '../../../libs/platform/errors.ts';
import { commentEvent, withAllLogins } from '../../../libs/platform/objects.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { platformOf } from '../../../libs/platform/registry.ts';
import { backoffMs, type Consumer, DONE, type Verdict, type Work } from '../../../libs/queue/consume.ts';
import { findSession } from '../../../libs/store/links.ts';
import { markSeen, readSeen, routedKey } from '../../../libs/store/seen.ts';
import { handOver, readIssues, readNamedIssues } from './claims.ts';

/** After this many failures, a review's parts go one by one rather than not at all. */
const REVIEW_ATTEMPTS = 3;
const FIRST_DELAY_SECONDS = 0.25;
const LONGEST_DELAY_MS = 60_000;

/** Reads the rest of a review, and which issues its pull request names. Later events wait, which keeps their order. */
export function pullEventsConsumer(context: Connected): Consumer<TicketEvent> {
  return {
    lane: context.lanes.pulls,
    retries: true,
    async handle(work) {
      const { key, head, earlier, transaction } = work;
      const { payload: event } = head;
      try {
        await complete(context, work);
        return DONE;
      } catch (thrown) {
        const verdict = tryLater(context, work, formatRef(event.item), thrown);
        if (event.type !== 'comment' || earlier?.told) return verdict;
        const tellAt = head.at + settingsFor(context.config(), event.item).waitNoticeSeconds * 1000;
        if (Date.now() < tellAt) return { ...verdict, at: Math.min(verdict.at, tellAt) };
        context.lanes.notices.append(transaction, key, waitNotice(event));
        return { ...verdict, told: true };
      }
    },
  };
}

/** It writes nothing before its last request has been answered. */
async function complete(
  context: Connected,
  { head: { payload: event }, attempt, transaction }: Work<TicketEvent>,
): Promise<void> {
  const { store, audit, platforms } = context;
  const review = event.type === 'comment' ? await partsOf(context, event, attempt) : undefined;
  if (review?.length === 0) {
    const fields = { ...traceFields(event), work_item: formatRef(event.item), reason: 'sent-with-review' };
    return audit.within(transaction, auditEvent('routing.dropped', { ...fields, level: 'debug' }));
  }

  let { item } = event;
  const hasSession = Boolean(await findSession(store, item));
  if (!hasSession && event.type === 'state' && !event.change.endsWith('opened'))
    return handOver(context, transaction, [event], { named: [], record: undefined, isSettled: false });
  if (!hasSession && !item.head)
    item = { ...((await ifThere(platforms.tracker(item).findTicket(item)))?.item ?? item), title: item.title };
  const parts = (review ?? [event]).map((part) => ({ ...part, item }));
  const settings = settingsFor(context.config(), item);
  const reading = await readNamedIssues(context, { ...event, item });
  const issues = await readIssues(
    context,
    parts.find((part) => mayAskForStart(part, settings)) ?? { ...event, item },
    reading,
  );
  // In one write, so that they reach the agent as one turn.
  await handOver(context, transaction, parts, reading, issues);
  for (const part of review ?? []) markSeen(transaction, keyOf(part), part.at);
}

function keyOf({ item, comment }: CommentEvent): string {
  return routedKey(item.host, comment.nodeId);
}

/** Undefined for a comment that is whole as it is. */
async function partsOf(context: Connected, event: CommentEvent, attempt: number): Promise<CommentEvent[] | undefined> {
  if (!event.isVague) return event.reviewId ? unroutedParts(context, event, attempt) : undefined;
  const isReview = event.comment.kind === 'review';
  // A review cannot go without its id, or a poll would bring it again.
  if (!isReview && attempt > REVIEW_ATTEMPTS) return undefined;
  const found = (await context.platforms.codeHost(event.item.code).pulls?.identify?.(event)) ?? [];
  if (!isReview) return found[0] && [commentEvent(event, { ...found[0], body: event.body })];
  const parts: CommentEvent[] = [];
  for (const review of found) parts.push(...(await unroutedParts(context, commentEvent(event, review), 1)));
  return parts;
}

/** The review that this event is part of, then its inline comments. Nothing while it is still a draft. */
async function unroutedParts(
  { store, platforms }: Connected,
  event: CommentEvent,
  attempt: number,
): Promise<CommentEvent[]> {
  if ((await readSeen(store, [keyOf(event)])).size > 0) return [];
  const { pulls } = platforms.codeHost(event.item.code);
  if (attempt > REVIEW_ATTEMPTS || !pulls) return [event];
  const isSummary = event.comment.kind === 'review';
  const listed = (await pulls.readReview(event.item, event.reviewId ?? '', isSummary))?.map((remark) =>
    commentEvent(event, remark),
  );
  if (!listed) return [];
  const at = listed.findIndex(({ comment }) => comment.nodeId === event.comment.nodeId);
  // The event has the words as they were first written, and the listing has the thread.
  const own = { ...event, repliesTo: listed[at]?.repliesTo ?? event.repliesTo };
  const parts = at >= 0 ? listed.with(at, own) : isSummary ? [own, ...listed] : [...listed, own];
  const routed = await readSeen(store, parts.map(keyOf));
  const authors = [...parts, ...listed].map(({ actor }) => actor);
  return parts
    .filter((part) => !routed.has(keyOf(part)))
    .map((part) => ({ ...part, actor: withAllLogins(part.actor, authors) }));
}

/** Keeps an entry until the platform answers: a guess could send a comment to the wrong agent. */
export function tryLater(
  { audit }: Connected,
  { attempt, transaction }: Work<unknown>,
  ref: string | undefined,
  thrown: unknown,
): Extract<Verdict, { outcome: 'retry' }> {
  const failure = failureOf(thrown);
  if (failure.kind === 'rate-limited') return { outcome: 'retry', at: failure.until, isFree: true };
  const { error } = failure;
  if (attempt === 1)
    audit.within(transaction, auditEvent('poll.item_error', { work_item: ref, error, will_retry: true }));
  return {
    outcome: 'retry',
    error,
    at: Date.now() + Math.min(backoffMs(FIRST_DELAY_SECONDS, attempt), LONGEST_DELAY_MS),
  };
}

function waitNotice({ item, comment }: CommentEvent): Notice {
  const body = `[This comment](${comment.url}) is waiting, because ${platformOf(item).title} does not answer when asked which work item this pull request belongs to. It and any later ones will be delivered in order.`;
  return { ref: formatRef(item), place: placeOf(item), content: { kind: 'report', topic: 'unrouted', body } };
}
