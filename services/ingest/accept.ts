import type { GitHubEvent } from '../../libs/domain/inbox/github-events.ts';
import { formatRef } from '../../libs/domain/ref.ts';
import { workItemId } from '../../libs/domain/work-item.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import type { ServiceContext } from '../../libs/service/service.ts';
import { keys } from '../../libs/store/keys.ts';

/** A comment is known by its node id, however it arrives. Labels and closes are state, so a repeat is harmless. */
function dedupeKey(event: GitHubEvent): string {
  if (event.type === 'comment') return `${event.item.host}/${event.comment.nodeId}`;
  return `${workItemId(event.item)}/${event.origin.deliveryId}/${event.origin.action}/${event.at}`;
}

/** Puts an event in its work item's inbox. It counts as seen exactly when that write is durable. */
export async function accept(
  { store, lanes, audit }: ServiceContext,
  event: GitHubEvent,
  received: AuditEvent,
): Promise<'accepted' | 'duplicate'> {
  const key = dedupeKey(event);
  const trace = { ...traceFields(event), work_item: formatRef(event.item) };
  const transaction = store.transaction().guard('ZSCORE', keys.seen, key, undefined);
  transaction.add('ZADD', keys.seen, Date.now(), key);
  lanes.inbox.append(transaction, workItemId(event.item), event);
  audit.within(transaction, { ...received, fields: { ...trace, ...received.fields } });
  if ((await transaction.commit()) === 'committed') return 'accepted';
  void audit.alone(auditEvent('routing.dropped', { ...trace, level: 'debug', reason: 'duplicate-delivery' }));
  return 'duplicate';
}
