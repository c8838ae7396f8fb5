import type { FastifyInstance, FastifyRequest } from 'fastify';
import { errorJson } from './routes/api-error.ts';

const POINTS_PER_MINUTE = 900;

interface Quota {
  limit?: number;
  /** An hour on GitHub. */
  windowMs?: number;
  /** What others have spent of the first window. */
  used?: number;
}

/**
 * Until `limitRequests` is called it is an Enterprise Server with its limits off, and only counts. Every REST answer
 * but a 304 is charged. A 304 still counts towards the limit for a minute, and is refused once the quota is spent.
 */
export function installQuota(app: FastifyInstance) {
  const spent = { requests: 0, charged: 0, refused: 0, mostPoints: 0 };
  const refused = new WeakSet<FastifyRequest>();
  let quota: (Required<Quota> & { resetAt: number }) | undefined;
  let points: { at: number; cost: number }[] = [];
  const isRest = ({ url }: FastifyRequest) => !/^\/(graphql|storage\/)/.test(url);

  app.addHook('onRequest', async (request, reply) => {
    if (!quota || !isRest(request)) return;
    const now = Date.now();
    if (now >= quota.resetAt) Object.assign(quota, { used: 0, resetAt: endOf(quota.windowMs) });
    points = [...points.filter(({ at }) => now - at < 60_000), { at: now, cost: request.method === 'GET' ? 1 : 5 }];
    const inLastMinute = points.reduce((sum, { cost }) => sum + cost, 0);
    spent.mostPoints = Math.max(spent.mostPoints, inLastMinute);
    const isSpent = quota.used >= quota.limit;
    if (!isSpent && inLastMinute <= POINTS_PER_MINUTE) return;
    refused.add(request);
    spent.refused++;
    if (!isSpent) reply.header('retry-after', 60);
    const message = isSpent ? 'API rate limit exceeded for user ID 1.' : 'You have exceeded a secondary rate limit.';
    return reply.code(403).send(errorJson(403, message));
  });

  app.addHook('onSend', async (request, reply) => {
    if (!isRest(request)) return;
    const charge = Number(reply.statusCode !== 304 && !refused.has(request));
    spent.requests++;
    spent.charged += charge;
    if (!quota) return;
    quota.used += charge;
    reply.headers({
      'x-ratelimit-limit': quota.limit,
      'x-ratelimit-used': quota.used,
      'x-ratelimit-remaining': Math.max(quota.limit - quota.used, 0),
      'x-ratelimit-reset': quota.resetAt / 1000,
      'x-ratelimit-resource': 'core',
    });
  });

  return {
    spent,
    limitRequests({ limit = 5000, windowMs = 3_600_000, used = 0 }: Quota = {}): void {
      quota = { limit, windowMs, used, resetAt: endOf(windowMs) };
    },
  };
}

function endOf(windowMs: number): number {
  return Math.ceil((Date.now() + windowMs) / 1000) * 1000;
}
