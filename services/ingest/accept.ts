import type { LabelEvent, StateEvent, TicketEvent } from '../../libs/domain/inbox/ticket-events.ts';
import { repositoryKey, workItemId } from '../../libs/domain/work-item.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import { formatRef } from '../../libs/platform/refs.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { keys } from '../../libs/store/keys.ts';
import { acceptedKey } from '../../libs/store/seen.ts';
import { enqueue } from './pulls/enqueue.ts';

/** Labels and closes are state, so a repeat is harmless. */
function dedupeKey(event: TicketEvent): string {
  if (event.type === 'comment') return acceptedKey(event.item.host, event.comment.nodeId);
  return `${workItemId(event.item)}/${event.origin.deliveryId}/${event.origin.action}/${event.at}`;
}

/** A webhook does not name the event that the poller lists, so the poller knows it by what changed and when. */
function changeKey(event: LabelEvent | StateEvent): string {
  const change = event.type === 'label' ? `${event.present}:${event.label}` : event.change.replace('merged', 'closed');
  return `${workItemId(event.item)}/${change}/${event.at}`;
}

/** Puts an event in its work item's inbox. It counts as seen exactly when that write is durable. */
export async function accept(
  context: ServiceContext,
  event: TicketEvent,
  received: AuditEvent,
): Promise<'accepted' | 'duplicate'> {
  const { store, audit } = context;
  const key = dedupeKey(event);
  const trace = { ...traceFields(event), work_item: formatRef(event.item) };
  const transaction = store.transaction().guard('ZSCORE', keys.seen, key, undefined);
  transaction.add('HSETNX', keys.heardSince, repositoryKey(event.item), Date.now());
  const score = Math.max(Date.now(), event.at);
  transaction.add('ZADD', keys.seen, score, key);
  const isPolled = event.origin.source === 'poll';
  if (event.type !== 'comment') {
    if (isPolled) transaction.guard('ZSCORE', keys.seen, changeKey(event), undefined);
    else transaction.add('ZADD', keys.seen, score, changeKey(event));
  }
  await enqueue(context, transaction, event);
  audit.within(transaction, { ...received, fields: { ...trace, ...received.fields } });
  if ((await transaction.commit()) === 'committed') return 'accepted';
  if (!isPolled)
    void audit.alone(auditEvent('routing.dropped', { ...trace, level: 'debug', reason: 'duplicate-delivery' }));
  return 'duplicate';
}
