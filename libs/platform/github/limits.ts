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
    date: z.string().optional(),
    'retry-after': numberHeader,
    'x-poll-interval': numberHeader,
    'x-ratelimit-limit': numberHeader,
    'x-ratelimit-remaining': numberHeader,
    'x-ratelimit-reset': numberHeader,
    'x-ratelimit-resource': z.string().optional(),
  })
  .catch({});
export type LimitHeaders = z.infer<typeof headersSchema>;
const refusalSchema = z.object({ response: z.object({ status: z.number(), headers: headersSchema }) });
const graphqlErrorsSchema = z.object({ errors: z.array(z.object({ type: z.string().optional() })) });

/** GraphQL has a quota of its own, and so a pause of its own. */
const GRAPHQL_PAUSE = `${github.name}-graphql`;

/** Sends a request unless it is paused, and pauses others if its answer asks for that. Throws only `PlatformError`s. */
export async function withinLimits<Response extends { headers: unknown; data: unknown }>(
  context: ServiceContext,
  send: () => Response | Promise<Response>,
  api: 'rest' | 'graphql' = 'rest',
): Promise<Response> {
  for (const name of api === 'graphql' ? [github.name, GRAPHQL_PAUSE] : [github.name]) {
    const until = await context.store.rateLimits.pausedUntil(name).catch(() => undefined);
    if (until === undefined) continue;
    const error = `GitHub's rate limit pauses requests until ${new Date(until).toISOString()}`;
    throw new PlatformError({ kind: 'rate-limited', error, until, isPartial: name === GRAPHQL_PAUSE });
  }

  let response: Response;
  try {
    response = await send();
  } catch (thrown) {
    const { status, headers = {} } = refusalSchema.safeParse(thrown).data?.response ?? {};
    const failed = requestError(github.title, status, errorText(thrown));
    if (api === 'rest') await noteQuota(context, headers);
    // Only its message tells a secondary limit without headers from a missing permission.
    const isLimit = namedEnd(headers) !== undefined || /rate limit|abuse detection/i.test(errorText(thrown));
    if (status !== 429 && !(status === 403 && isLimit)) throw failed;
    const isOwnQuota = api === 'graphql' && headers['x-ratelimit-remaining'] === 0;
    throw await pause(context, namedEnd(headers), failed.message, isOwnQuota ? GRAPHQL_PAUSE : github.name);
  }
  const headers = readLimitHeaders(response.headers);
  if (api === 'rest') await noteQuota(context, headers);
  // GraphQL reports its limit inside a 200, as RATE_LIMIT or RATE_LIMITED.
  else if (graphqlErrorsSchema.safeParse(response.data).data?.errors.some(({ type }) => type?.startsWith('RATE_LIMIT')))
    throw await pause(context, namedEnd(headers), "GitHub's GraphQL rate limit is used up", GRAPHQL_PAUSE);
  return response;
}

/** When the answer's headers say that requests may go on. */
function namedEnd(headers: LimitHeaders): number | undefined {
  const { 'retry-after': retryAfter, 'x-ratelimit-remaining': remaining, 'x-ratelimit-reset': reset } = headers;
  if (retryAfter !== undefined) return Date.now() + Math.max(retryAfter, 1) * 1000;
  return remaining === 0 && reset ? Math.max(reset * 1000, Date.now() + 1000) : undefined;
}

async function pause(
  { store, audit }: ServiceContext,
  end: number | undefined,
  error: string,
  name = github.name,
): Promise<PlatformError> {
  const { until, isNew } = await store.rateLimits.pause(name, end);
  if (isNew) await audit.alone(auditEvent('github.rate_limited', { until: new Date(until).toISOString(), error }));
  return new PlatformError({ kind: 'rate-limited', error, until, isPartial: name === GRAPHQL_PAUSE });
}

export function readLimitHeaders(headers: unknown): LimitHeaders {
  return headersSchema.parse(headers);
}

export function quotaIn(headers: LimitHeaders): { remaining: number; limit: number; resetAt: number } | undefined {
  const { 'x-ratelimit-remaining': remaining, 'x-ratelimit-limit': limit, 'x-ratelimit-reset': reset } = headers;
  const isCore = (headers['x-ratelimit-resource'] ?? 'core') === 'core';
  if (!isCore || remaining === undefined || limit === undefined || reset === undefined) return undefined;
  return { remaining, limit, resetAt: reset * 1000 };
}

async function noteQuota(context: ServiceContext, headers: LimitHeaders): Promise<void> {
  const quota = quotaIn(headers);
  if (!quota) return;
  const { remaining, resetAt } = quota;
  await context.store.rateLimits.recordQuota(github.name, quota).catch(() => {});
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
