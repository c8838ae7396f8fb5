import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { ServiceContext } from '../../runtime/service.ts';
import type { Store } from '../../store/store.ts';
import { githubKeys } from './github-keys.ts';

/** How much of the budget may be in use for each rank to go on. The rest is kept for the ranks above. */
const SHARES = { urgent: 1, notice: 0.9, announcement: 0.75, reaction: 0.5 };
export type Rank = keyof typeof SHARES;

export type Slot = { outcome: 'taken'; id: string } | { outcome: 'spent'; freeAt: number };

// A little longer than GitHub's, which start when the request arrives.
const MINUTE_MS = 62_000;
const HOUR_MS = 3_602_000;

// ARGV: now, the slot's id, then a window and its allowance, twice. Returns when a slot is free, or 0 if it took one.
const SCRIPT = `
local now, freeAt = tonumber(ARGV[1]), 0
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ${HOUR_MS})
for at = 3, 5, 2 do
  local window, allowed = tonumber(ARGV[at]), tonumber(ARGV[at + 1])
  local oldest = allowed > 0 and redis.call('ZRANGE', KEYS[1], -allowed, -allowed, 'WITHSCORES')[2]
  if oldest then freeAt = math.max(freeAt, tonumber(oldest) + window) end
end
if freeAt > now then return freeAt end
redis.call('ZADD', KEYS[1], now, ARGV[2])
return 0`;

/** Takes room for one comment or reaction from the budget that all replicas share. */
export async function takeSlot({ store, config }: ServiceContext, rank: Rank): Promise<Slot> {
  const { createdPerMinute, createdPerHour } = config().integrations.github.limits;
  const allowed = (limit: number): number => limit && Math.max(1, Math.floor(limit * SHARES[rank]));
  const id = randomUUID();
  const windows = [MINUTE_MS, allowed(createdPerMinute), HOUR_MS, allowed(createdPerHour)];
  const freeAt = z.number().parse(await store.redis.eval(SCRIPT, 1, githubKeys.created, Date.now(), id, ...windows));
  return freeAt === 0 ? { outcome: 'taken', id } : { outcome: 'spent', freeAt };
}

/** For a request that failed, so that retries during an outage do not use up the budget. */
export async function returnSlot({ redis }: Store, id: string): Promise<void> {
  await redis.zrem(githubKeys.created, id);
}
