import { setTimeout as sleep } from 'node:timers/promises';
import { settingsFor } from '../../libs/config/settings.ts';
import { addressTo, isHeard, mayAskForStart } from '../../libs/domain/hearing.ts';
import type { TicketEvent } from '../../libs/domain/inbox/ticket-events.ts';
import { workItemId } from '../../libs/domain/work-item.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import { formatRef, formatRepository } from '../../libs/platform/refs.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { withEntryName } from '../../libs/store/entry-names.ts';
import { findSession } from '../../libs/store/links.ts';
import { hookedRepositories } from '../../libs/store/polls.ts';
import { acceptOnce } from '../../libs/store/seen.ts';
import type { Transaction } from '../../libs/store/transaction.ts';

const LOOK_AHEAD = 100;
const PAUSE_MS = 10;

/** Queues an event, unless it has been here before. */
export async function accept(
  context: ServiceContext,
  event: TicketEvent,
  received: AuditEvent,
): Promise<'accepted' | 'duplicate'> {
  const { store, audit } = context;
  const trace = { ...traceFields(event), work_item: formatRef(event.item) };
  const transaction = store.transaction();
  acceptOnce(transaction, event);
  if (event.origin.source !== 'poll' && mayAskForStart(event, settingsFor(context.config(), event.item))) {
    const { provider, owner, repo } = event.item;
    hookedRepositories(store).put(transaction, formatRepository({ provider, owner, repo }).toLowerCase(), {
      provider,
      owner,
      repo,
    });
  }
  await enqueue(context, transaction, event);
  audit.within(transaction, { ...received, fields: { ...trace, ...received.fields } });
  if ((await transaction.commit()) === 'committed') return 'accepted';
  if (event.origin.source !== 'poll')
    void audit.alone(auditEvent('routing.dropped', { ...trace, level: 'debug', reason: 'duplicate-delivery' }));
  return 'duplicate';
}

/** In its work item's inbox, or in its pull request's lane if there is more to read about it first. */
async function enqueue(context: ServiceContext, transaction: Transaction, event: TicketEvent): Promise<void> {
  const { store, lanes } = context;
  const id = workItemId(event.item);
  if (event.item.kind === 'issue') return lanes.inbox.append(transaction, id, event);
  const config = await context.settledConfig();
  const settings = settingsFor(config, await withEntryName(store, config, event.item));
  // A stranger's comment must not spend our requests.
  if (!isHeard(event, settings)) return lanes.inbox.append(transaction, id, event);

  // An edit finds its session by the link that its comment made, so it only has to wait its turn.
  const isEdit = event.type === 'comment-edit' || event.type === 'ticket-edit';
  const isWhole =
    isEdit || (event.type === 'comment' && !event.reviewId && !event.isVague && !mayAskForStart(event, settings));
  // Following the dispatcher's link at once keeps the comment's place among those written on the issue.
  const isNext = isWhole && (await unroutedSince(context, id)) === undefined;
  const record = isNext && (await findSession(store, event.item));
  if (record) lanes.inbox.append(transaction, workItemId(record.item), addressTo({ item: record.item }, event));
  else (isEdit && isNext ? lanes.inbox : lanes.pulls).append(transaction, id, event);
}

/** When the oldest of a pull request's events that wait for the dispatcher to route them was queued. */
export async function undecidedSince({ lanes }: ServiceContext, pullId: string): Promise<number | undefined> {
  return (await lanes.inbox.list(pullId, LOOK_AHEAD)).find(({ payload }) => 'claims' in payload && payload.claims)?.at;
}

/** The same for those that are still being read about too. In this order, since events move from the first to the second. */
async function unroutedSince(context: ServiceContext, pullId: string): Promise<number | undefined> {
  const [[unread], undecided] = await Promise.all([
    context.lanes.pulls.list(pullId, 1),
    undecidedSince(context, pullId),
  ]);
  return undecided ?? unread?.at;
}

/**
 * While a pull request's events are on their way, another ticket's event for the same session would overtake them.
 * This lets them go first, but a `stop` must not wait out an outage.
 */
export async function untilRouted(
  context: ServiceContext,
  pullIds: readonly string[],
  patienceMs: number,
): Promise<'routed' | 'stuck'> {
  const calledAt = Date.now();
  for (;;) {
    const times = (await Promise.all(pullIds.map((id) => unroutedSince(context, id)))).filter((at) => at !== undefined);
    if (times.length === 0) return 'routed';
    if (times.every((at) => Date.now() - Math.min(at, calledAt) >= patienceMs)) return 'stuck';
    await sleep(PAUSE_MS);
  }
}
