import { z } from 'zod';
import type { ServiceContext } from '../../runtime/service.ts';
import { classifyFailure, limitHeadersSchema, namedEndOfLimit } from './classify-failure.ts';
import { RateLimitedError } from './errors.ts';
import { pausedUntil, pauseRequests } from './pause.ts';
import { recordQuota } from './quota.ts';

const graphqlErrorsSchema = z.object({ errors: z.array(z.object({ type: z.string().optional() })) });

/** Sends a request unless all are paused, and pauses all if its answer asks for that. */
export async function withinLimits<Response extends { headers: unknown; data: unknown }>(
  context: ServiceContext,
  send: () => Response | Promise<Response>,
): Promise<Response> {
  const until = await pausedUntil(context.store).catch(() => undefined);
  if (until !== undefined)
    throw new RateLimitedError(`GitHub's rate limit pauses requests until ${new Date(until).toISOString()}`, until);

  let response: Response;
  try {
    response = await send();
  } catch (thrown) {
    const { kind, error } = classifyFailure(thrown, Date.now());
    await noteQuota(context, (thrown as { response?: { headers?: unknown } }).response?.headers);
    if (kind !== 'rate-limited' || thrown instanceof RateLimitedError) throw thrown;
    throw new RateLimitedError(error, await pauseRequests(context, namedEndOfLimit(thrown, Date.now()), error));
  }
  await noteQuota(context, response.headers);
  // GraphQL reports its limit inside a 200.
  if (graphqlErrorsSchema.safeParse(response.data).data?.errors.some(({ type }) => type === 'RATE_LIMITED')) {
    const error = "GitHub's GraphQL rate limit is used up";
    throw new RateLimitedError(error, await pauseRequests(context, namedEndOfLimit({ response }, Date.now()), error));
  }
  return response;
}

async function noteQuota(context: ServiceContext, headers: unknown): Promise<void> {
  const {
    'x-ratelimit-remaining': remaining,
    'x-ratelimit-limit': limit,
    'x-ratelimit-reset': reset,
    'x-ratelimit-resource': resource = 'core',
  } = limitHeadersSchema.safeParse(headers).data ?? {};
  if (resource !== 'core' || remaining === undefined || limit === undefined || reset === undefined) return;
  const resetAt = reset * 1000;
  await recordQuota(context.store, { remaining, limit, resetAt }).catch(() => {});
  if (remaining === 0 && resetAt > Date.now())
    await pauseRequests(context, resetAt, "GitHub's hourly quota is used up");
}
