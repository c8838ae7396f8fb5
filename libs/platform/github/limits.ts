import { z } from 'zod';
import { auditEvent } from '../../event-log/audit-event.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import { errorText } from '../../text/error-text.ts';
import { PlatformError, requestError } from '../errors.ts';
import type { Rank, Reservation } from '../tracker.ts';
import { github } from './platform.ts';

/** How much of the budget for created items may be in use for each rank to go on. The rest is kept for those above. */
const SHARES: Record<Rank, number> = { urgent: 1, notice: 0.9, announcement: 0.75, reaction: 0.5 };
/** The last part of the hourly quota is kept for reading and for notices. */
const RESERVED_QUOTA = 0.1;

const numberHeader = z.coerce.number().optional().catch(undefined);
const headersSchema = z
  .object({
    'retry-after': numberHeader,
    'x-ratelimit-limit': numberHeader,
    'x-ratelimit-remaining': numberHeader,
    'x-ratelimit-reset': numberHeader,
    'x-ratelimit-resource': z.string().optional(),
  })
  .catch({});
type LimitHeaders = z.infer<typeof headersSchema>;
const refusalSchema = z.object({ response: z.object({ status: z.number(), headers: headersSchema }) });
const graphqlErrorsSchema = z.object({ errors: z.array(z.object({ type: z.string().optional() })) });

/** Sends a request unless all are paused, and pauses all if its answer asks for that. Throws only `PlatformError`s. */
export async function withinLimits<Response extends { headers: unknown; data: unknown }>(
  context: ServiceContext,
  send: () => Response | Promise<Response>,
): Promise<Response> {
  const until = await context.store.rateLimits.pausedUntil(github.name).catch(() => undefined);
  if (until !== undefined) {
    const error = `GitHub's rate limit pauses requests until ${new Date(until).toISOString()}`;
    throw new PlatformError({ kind: 'rate-limited', error, until });
  }

  let response: Response;
  try {
    response = await send();
  } catch (thrown) {
    const { status, headers = {} } = refusalSchema.safeParse(thrown).data?.response ?? {};
    const failed = requestError(github.title, status, errorText(thrown));
    await noteQuota(context, headers);
    // Only its message tells a secondary limit without headers from a missing permission.
    const isLimit = namedEnd(headers) !== undefined || /rate limit|abuse detection/i.test(errorText(thrown));
    throw status === 429 || (status === 403 && isLimit)
      ? await pause(context, namedEnd(headers), failed.message)
      : failed;
  }
  const headers = headersSchema.parse(response.headers);
  await noteQuota(context, headers);
  // GraphQL reports its limit inside a 200.
  if (graphqlErrorsSchema.safeParse(response.data).data?.errors.some(({ type }) => type === 'RATE_LIMITED'))
    throw await pause(context, namedEnd(headers), "GitHub's GraphQL rate limit is used up");
  return response;
}

/** When the answer's headers say that requests may go on. */
function namedEnd(headers: LimitHeaders): number | undefined {
  const { 'retry-after': retryAfter, 'x-ratelimit-remaining': remaining, 'x-ratelimit-reset': reset } = headers;
  if (retryAfter !== undefined) return Date.now() + Math.max(retryAfter, 1) * 1000;
  return remaining === 0 && reset ? Math.max(reset * 1000, Date.now() + 1000) : undefined;
}

async function pause({ store, audit }: ServiceContext, end: number | undefined, error: string): Promise<PlatformError> {
  const { until, isNew } = await store.rateLimits.pause(github.name, end);
  if (isNew) await audit.alone(auditEvent('github.rate_limited', { until: new Date(until).toISOString(), error }));
  return new PlatformError({ kind: 'rate-limited', error, until });
}

async function noteQuota(context: ServiceContext, headers: LimitHeaders): Promise<void> {
  const { 'x-ratelimit-remaining': remaining, 'x-ratelimit-limit': limit, 'x-ratelimit-reset': reset } = headers;
  const isCore = (headers['x-ratelimit-resource'] ?? 'core') === 'core';
  if (!isCore || remaining === undefined || limit === undefined || reset === undefined) return;
  const resetAt = reset * 1000;
  await context.store.rateLimits.recordQuota(github.name, { remaining, limit, resetAt }).catch(() => {});
  if (remaining === 0 && resetAt > Date.now()) await pause(context, resetAt, "GitHub's hourly quota is used up");
}

export async function reserve({ store, config }: ServiceContext, rank: Rank): Promise<Reservation> {
  const { pausedUntil, remaining = 0, limit = 0, resetAt = 0 } = await store.rateLimits.quota(github.name);
  if (pausedUntil !== undefined) return { outcome: 'paused', until: pausedUntil };
  if (rank === 'reaction' && remaining < limit * RESERVED_QUOTA) return { outcome: 'paused', until: resetAt };
  const { createdPerMinute, createdPerHour } = config().integrations.github.limits;
  const allowed = (most: number): number => most && Math.max(1, Math.floor(most * SHARES[rank]));
  const room = await store.rateLimits.reserve(github.name, allowed(createdPerMinute), allowed(createdPerHour));
  return 'freeAt' in room ? { outcome: 'spent', until: room.freeAt } : { outcome: 'granted', ...room };
}
