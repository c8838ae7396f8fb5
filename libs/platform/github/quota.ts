import type { Store } from '../../store/store.ts';
import { githubKeys } from './github-keys.ts';
import { pausedUntil } from './pause.ts';

/** Times are in milliseconds. The primary limit is unknown until GitHub reports it, and again after it resets. */
export interface Quota {
  remaining?: number;
  limit?: number;
  resetAt?: number;
  pausedUntil?: number;
  createdLastHour: number;
}

export async function readQuota(store: Store): Promise<Quota> {
  const [{ remaining, limit, resetAt }, until, createdLastHour] = await Promise.all([
    store.redis.hgetall(githubKeys.quota),
    pausedUntil(store),
    store.redis.zcount(githubKeys.created, Date.now() - 3_600_000, '+inf'),
  ]);
  const primary = { remaining: Number(remaining), limit: Number(limit), resetAt: Number(resetAt) };
  return { ...(primary.resetAt > Date.now() && primary), pausedUntil: until, createdLastHour };
}

export async function recordQuota(
  { redis }: Store,
  primary: { remaining: number; limit: number; resetAt: number },
): Promise<void> {
  await redis.hset(githubKeys.quota, primary);
}
