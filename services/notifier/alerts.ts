import { z } from 'zod';
import type { Config } from '../../libs/config/schema.ts';
import { chatWebhookUrl } from '../../libs/config/secrets.ts';
import type { Alert } from '../../libs/domain/notice.ts';
import { auditEvent } from '../../libs/event-log/audit-event.ts';
import { backoffMs, type Consumer, DONE } from '../../libs/queue/consume.ts';
import { fetchOutside } from '../../libs/runtime/fetch.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';

const ATTEMPTS = 5;
/** An older alert gets one try, so that a dead webhook builds no backlog. */
const PATIENCE_MS = 3_600_000;
const TIMEOUT_MS = 10_000;
const LONGEST_WAIT_SECONDS = 300;

const networkErrorSchema = z.object({ cause: z.object({ code: z.string().regex(/^[A-Z_]+$/) }) });

type ChatResult =
  | { outcome: 'posted' }
  | { outcome: 'refused'; error: string }
  | { outcome: 'unavailable'; error: string; waitMs: number };

/** Posts the oldest alert to the chat webhook, or discards those that nobody asked for. */
export function alertsConsumer({ lanes, audit, env, config }: ServiceContext): Consumer<Alert> {
  return {
    lane: lanes.alerts,
    batch: 100,
    retries: true,
    async handle({ head, entries, attempt, transaction }) {
      const url = chatWebhookUrl(config(), env);
      const firstWanted = entries.findIndex(({ payload }) => isSelected(config(), payload));
      if (!url || firstWanted < 0) return DONE;
      if (firstWanted > 0) return { outcome: 'done', taken: firstWanted };

      const result = await postToChat(url, alertText(head.payload));
      const about = { work_item: head.payload.ref, kind: head.payload.event };
      const will_retry = result.outcome === 'unavailable' && attempt < ATTEMPTS && Date.now() - head.at < PATIENCE_MS;
      if (result.outcome === 'posted') audit.within(transaction, auditEvent('alert.posted', about));
      else audit.within(transaction, auditEvent('alert.failed', { ...about, error: result.error, will_retry }));
      if (!will_retry) return { outcome: 'done', taken: 1 };
      const pause = Math.max(result.waitMs, backoffMs(config().routing.retryDelaySeconds, attempt));
      return { outcome: 'retry', at: Date.now() + pause, error: result.error };
    },
  };
}

function isSelected({ notifications }: Config, { event }: Alert): boolean {
  const selection = notifications.events[event];
  return notifications.enabled && (Array.isArray(selection) ? selection.length > 0 : selection);
}

const HEADLINES: Record<Alert['event'] | NonNullable<Alert['cause']>, string> = {
  'work-item-spawned': 'A session started',
  'dispatch-failed': 'A message did not reach the agent',
  'session-died': 'The agent exited unexpectedly',
  'awaiting-input': 'The agent asked a question and is awaiting input',
  gate: "The process waits for a person's decision",
  request: 'The agent has made a request, and waits for an answer',
  ci: 'Checks keep failing, and a person is asked to look',
};

/** Plain text with a bare link, which every Slack-compatible service shows alike. */
function alertText({ event, cause, ref, url }: Alert): string {
  const text = `${HEADLINES[cause ?? event]}: ${ref} (${event})\n${url}`;
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** The URL is a secret, and messages from fetch or the server may repeat it, so errors hold codes only. */
async function postToChat(url: string, text: string): Promise<ChatResult> {
  if (!/^https?:\/\/[^@/]+(\/|$)/.test(url) || !URL.canParse(url)) {
    const error = 'the chat webhook needs an http:// or https:// URL with no user name; check notifications.webhook';
    return { outcome: 'refused', error };
  }
  try {
    const response = await fetchOutside(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ text }),
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { ok, status, headers } = response;
    // Slack calls its "ok" HTML, so only the words tell it from a proxy's sign-in page.
    if (/^\s*<(!doctype|html)/i.test(await response.text()) && ok)
      return { outcome: 'unavailable', error: 'a web page answered in place of the chat webhook', waitMs: 0 };
    if (ok) return { outcome: 'posted' };
    const error = `the chat webhook answered ${status}`;
    if (status !== 429 && status < 500) return { outcome: 'refused', error };
    const waitMs = Math.min(Number(headers.get('retry-after')) || 0, LONGEST_WAIT_SECONDS) * 1000;
    return { outcome: 'unavailable', error, waitMs };
  } catch (thrown) {
    const code = networkErrorSchema.safeParse(thrown).data?.cause.code;
    return { outcome: 'unavailable', error: `the chat webhook did not answer${code ? ` (${code})` : ''}`, waitMs: 0 };
  }
}
