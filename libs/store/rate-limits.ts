import { randomUUID } from 'node:crypto';
import type { Redis, Result } from 'ioredis';
import { keys } from './keys.ts';

/** A platform's advice for a limit that names no time. */
const SHORTEST_BLIND_PAUSE_MS = 60_000;
/** No limit lasts longer, and a pause outlives a restart. */
const LONGEST_PAUSE_MS = 3_660_000;
const STRIKES_FORGOTTEN_MS = 600_000;
// A little longer than the platform's, which start when the request arrives.
const MINUTE_MS = 62_000;
const HOUR_MS = 3_602_000;

// Requests that were in flight together count as one strike, and a pause is never shortened.
const PAUSE_SCRIPT = `
local now, length = tonumber(ARGV[1]), tonumber(ARGV[2])
local current = tonumber(redis.call('GET', KEYS[1]) or 0)
if length == 0 then
  local strikes = current > now and 1 or redis.call('INCR', KEYS[2])
  length = math.min(${SHORTEST_BLIND_PAUSE_MS} * 2 ^ (strikes - 1), ${LONGEST_PAUSE_MS})
  if current <= now then redis.call('PEXPIRE', KEYS[2], length + ${STRIKES_FORGOTTEN_MS}) end
end
if now + length > current then redis.call('SET', KEYS[1], now + length, 'PX', length) end
return {math.max(current, now + length), current > now and 0 or 1}`;

// ARGV: now, an id, then a window and its allowance, twice. Returns when there is room, or 0 if it took some.
const RESERVE_SCRIPT = `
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

declare module 'ioredis' {
  interface RedisCommander<Context> {
    pauseRequests(...args: (string | number)[]): Result<[until: number, isNew: number], Context>;
    reserveCreation(...args: (string | number)[]): Result<number, Context>;
  }
}

/** Times are in milliseconds. The hourly quota is unknown until the platform reports it, and again after it resets. */
export interface Quota {
  remaining?: number;
  limit?: number;
  resetAt?: number;
  pausedUntil?: number;
  createdLastHour: number;
}

/** What every service and replica shares of each platform's limits. */
export class RateLimits {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
    redis.defineCommand('pauseRequests', { numberOfKeys: 2, lua: PAUSE_SCRIPT });
    redis.defineCommand('reserveCreation', { numberOfKeys: 1, lua: RESERVE_SCRIPT });
  }

  async pausedUntil(platform: string): Promise<number | undefined> {
    const until = Number(await this.#redis.get(keys.pause(platform)));
    return until > Date.now() ? until : undefined;
  }

  /** With no end named, each pause is twice the one before. */
  async pause(platform: string, namedEnd: number | undefined): Promise<{ until: number; isNew: boolean }> {
    const now = Date.now();
    const length = namedEnd === undefined ? 0 : Math.min(Math.max(Math.ceil(namedEnd - now), 1), LONGEST_PAUSE_MS);
    return this.#redis.pauseRequests(keys.pause(platform), keys.strikes(platform), now, length).then(
      ([until, isNew]) => ({ until, isNew: isNew === 1 }),
      () => ({ until: now + (length || SHORTEST_BLIND_PAUSE_MS), isNew: true }),
    );
  }

  /** Takes room for one comment or reaction. An allowance of 0 is no limit. */
  async reserve(
    platform: string,
    perMinute: number,
    perHour: number,
  ): Promise<{ giveBack(): Promise<unknown> } | { freeAt: number }> {
    const [key, id] = [keys.created(platform), randomUUID()];
    const freeAt = await this.#redis.reserveCreation(key, Date.now(), id, MINUTE_MS, perMinute, HOUR_MS, perHour);
    return freeAt === 0 ? { giveBack: () => this.#redis.zrem(key, id) } : { freeAt };
  }

  async quota(platform: string): Promise<Quota> {
    const [{ remaining, limit, resetAt }, pausedUntil, createdLastHour] = await Promise.all([
      this.#redis.hgetall(keys.quota(platform)),
      this.pausedUntil(platform),
      this.#redis.zcount(keys.created(platform), Date.now() - 3_600_000, '+inf'),
    ]);
    const hourly = { remaining: Number(remaining), limit: Number(limit), resetAt: Number(resetAt) };
    return { ...(hourly.resetAt > Date.now() && hourly), pausedUntil, createdLastHour };
  }

  async recordQuota(platform: string, hourly: { remaining: number; limit: number; resetAt: number }): Promise<void> {
    // Most answers are free and change nothing, and each write waits for the disk.
    const stored = await this.#redis.hmget(keys.quota(platform), ...Object.keys(hourly));
    if (stored.join() !== Object.values(hourly).join()) await this.#redis.hset(keys.quota(platform), hourly);
  }
}
