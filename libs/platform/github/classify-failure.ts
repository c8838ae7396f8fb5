import { z } from 'zod';
import { errorText } from '../../runtime/error-text.ts';
import { CredentialsError, RateLimitedError } from './errors.ts';

export type GitHubFailure =
  { kind: 'rate-limited'; error: string; until: number } | { kind: 'transient' | 'permanent'; error: string };

/** GitHub's advice for a limit that names no time. */
export const SHORTEST_BLIND_PAUSE_MS = 60_000;

const numberHeader = z.coerce.number().optional().catch(undefined);

export const limitHeadersSchema = z.object({
  'retry-after': numberHeader,
  'x-ratelimit-limit': numberHeader,
  'x-ratelimit-remaining': numberHeader,
  'x-ratelimit-reset': numberHeader,
  'x-ratelimit-resource': z.string().optional(),
});

const answerSchema = z.object({ response: z.object({ status: z.number(), headers: limitHeadersSchema }) });

export function classifyFailure(thrown: unknown, now: number): GitHubFailure {
  if (thrown instanceof RateLimitedError) return { kind: 'rate-limited', error: thrown.message, until: thrown.until };
  if (thrown instanceof CredentialsError) return { kind: 'permanent', error: thrown.message };
  const status = statusOf(thrown);
  if (status === undefined) return { kind: 'transient', error: `GitHub did not answer: ${errorText(thrown)}` };
  const error = `GitHub answered ${status}: ${errorText(thrown).slice(0, 300)}`;
  if (status === 403 || status === 429) {
    const until = namedEndOfLimit(thrown, now);
    if (until !== undefined) return { kind: 'rate-limited', error, until };
    // Only its message tells a secondary limit without headers from a missing permission.
    if (status === 429 || /rate limit|abuse detection/i.test(errorText(thrown)))
      return { kind: 'rate-limited', error, until: now + SHORTEST_BLIND_PAUSE_MS };
  }
  return { kind: status >= 500 || status === 408 ? 'transient' : 'permanent', error };
}

/** When the answer's headers say that requests may go on. */
export function namedEndOfLimit(thrown: unknown, now: number): number | undefined {
  const headers = answerSchema.safeParse(thrown).data?.response.headers ?? {};
  const { 'retry-after': retryAfter, 'x-ratelimit-remaining': remaining, 'x-ratelimit-reset': reset } = headers;
  if (retryAfter !== undefined) return now + Math.max(retryAfter, 1) * 1000;
  return remaining === 0 && reset ? Math.max(reset * 1000, now + 1000) : undefined;
}

/** Undefined when GitHub gave no answer. */
export function statusOf(thrown: unknown): number | undefined {
  return answerSchema.safeParse(thrown).data?.response.status;
}

/** The same request will work once the operator has mended the token or key. */
export function needsCredentials(thrown: unknown): boolean {
  return thrown instanceof CredentialsError || statusOf(thrown) === 401;
}
