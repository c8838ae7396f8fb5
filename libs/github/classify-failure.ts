import { z } from 'zod';
import { errorText } from '../service/error-text.ts';

export type GitHubFailure =
  { kind: 'rate-limited'; error: string; until: number } | { kind: 'transient' | 'permanent'; error: string };

const answerSchema = z.object({
  response: z.object({
    status: z.number(),
    headers: z.object({
      'retry-after': z.coerce.number().optional().catch(undefined),
      'x-ratelimit-remaining': z.coerce.number().optional().catch(undefined),
      'x-ratelimit-reset': z.coerce.number().optional().catch(undefined),
    }),
  }),
});

export function classifyFailure(thrown: unknown, now: number): GitHubFailure {
  const answer = answerSchema.safeParse(thrown);
  if (!answer.success) return { kind: 'transient', error: `GitHub did not answer: ${errorText(thrown)}` };
  const { status, headers } = answer.data.response;
  const error = `GitHub answered ${status}: ${errorText(thrown).slice(0, 300)}`;
  if (status === 403 || status === 429) {
    const { 'retry-after': retryAfter, 'x-ratelimit-remaining': remaining, 'x-ratelimit-reset': reset } = headers;
    if (retryAfter !== undefined) return { kind: 'rate-limited', error, until: now + retryAfter * 1000 };
    if (remaining === 0 && reset) return { kind: 'rate-limited', error, until: Math.max(reset * 1000, now + 1000) };
    if (status === 429) return { kind: 'rate-limited', error, until: now + 60_000 };
  }
  return { kind: status >= 500 || status === 408 ? 'transient' : 'permanent', error };
}
