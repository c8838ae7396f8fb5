import type { Config } from '../../libs/config/schema.ts';
import { chatWebhookUrl } from '../../libs/config/secrets.ts';
import type { Alert } from '../../libs/domain/notice.ts';
import { auditEvent } from '../../libs/event-log/audit-event.ts';
import { backoffMs } from '../../libs/queue/consume.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import { tried, triesTable } from '../../libs/queue/tries.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { postToChat } from './post-to-chat.ts';
import { alertText } from './wording/alert-text.ts';

const ALERTS_PER_DRAIN = 100;
const ATTEMPTS = 5;
/** An older alert gets one try, so that a dead webhook builds no backlog. */
const PATIENCE_MS = 3_600_000;

/** Posts the oldest alert to the chat webhook, or discards those that nobody asked for. */
export async function drainAlerts({ store, lanes, audit, env, config }: ServiceContext): Promise<DrainResult> {
  const entries = await lanes.alerts.peek(SHARED_KEY, ALERTS_PER_DRAIN);
  const [entry] = entries;
  if (!entry) return 'done';
  const settings = config();
  const url = chatWebhookUrl(settings, env);
  const tries = triesTable(store);
  const transaction = store.transaction();
  tries.remove(transaction, entry.id);
  const firstWanted = url ? entries.findIndex(({ payload }) => isSelected(settings, payload)) : -1;
  if (!url || firstWanted !== 0) {
    lanes.alerts.ack(transaction, SHARED_KEY, firstWanted < 0 ? entries : entries.slice(0, firstWanted));
    await transaction.commit();
    return AGAIN;
  }

  const earlier = await tries.get(entry.id);
  if (earlier && earlier.notBefore > Date.now()) return { againAt: earlier.notBefore };
  const count = (earlier?.count ?? 0) + 1;
  const result = await postToChat(url, alertText(entry.payload));
  const about = { work_item: entry.payload.ref, kind: entry.payload.event };
  const will_retry = result.outcome === 'unavailable' && count < ATTEMPTS && Date.now() - entry.at < PATIENCE_MS;
  let againAt = 0;
  if (will_retry) {
    againAt = Date.now() + Math.max(result.waitMs, backoffMs(settings.routing.retryDelaySeconds, count));
    lanes.alerts.expectHead(transaction, SHARED_KEY, entry);
    tries.put(transaction, entry.id, tried(count, againAt));
  } else lanes.alerts.ack(transaction, SHARED_KEY, [entry]);
  if (result.outcome === 'posted') audit.within(transaction, auditEvent('alert.posted', about));
  else audit.within(transaction, auditEvent('alert.failed', { ...about, error: result.error, will_retry }));
  await transaction.commit();
  return { againAt };
}

function isSelected({ notifications }: Config, { event }: Alert): boolean {
  const selection = notifications.events[event];
  return notifications.enabled && (Array.isArray(selection) ? selection.length > 0 : selection);
}
