import { z } from 'zod';

export type ChatResult =
  | { outcome: 'posted' }
  | { outcome: 'refused'; error: string }
  | { outcome: 'unavailable'; error: string; waitMs: number };

const TIMEOUT_MS = 10_000;
const LONGEST_WAIT_SECONDS = 300;

const networkErrorSchema = z.object({ cause: z.object({ code: z.string().regex(/^[A-Z_]+$/) }) });

/** The URL is a secret, and messages from fetch or the server may repeat it, so errors hold codes only. */
export async function postToChat(url: string, text: string): Promise<ChatResult> {
  if (!/^https?:\/\/[^@/]+(\/|$)/.test(url) || !URL.canParse(url)) {
    const error = 'the chat webhook needs an http:// or https:// URL with no user name; check notifications.webhook';
    return { outcome: 'refused', error };
  }
  try {
    const { ok, status, headers, body } = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ text }),
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await body?.cancel();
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
