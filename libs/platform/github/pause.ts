import { z } from 'zod';
import { auditEvent } from '../../event-log/audit-event.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import type { Store } from '../../store/store.ts';
import { SHORTEST_BLIND_PAUSE_MS } from './classify-failure.ts';
import { githubKeys } from './github-keys.ts';

/** No limit of GitHub's lasts longer, and a pause outlives a restart. */
const LONGEST_PAUSE_MS = 3_660_000;
const STRIKES_FORGOTTEN_MS = 600_000;

// Requests that were in flight together count as one strike, and a pause is never shortened.
const SCRIPT = `
local now, length = tonumber(ARGV[1]), tonumber(ARGV[2])
local current = tonumber(redis.call('GET', KEYS[1]) or 0)
if length == 0 then
  local strikes = current > now and 1 or redis.call('INCR', KEYS[2])
  length = math.min(${SHORTEST_BLIND_PAUSE_MS} * 2 ^ (strikes - 1), ${LONGEST_PAUSE_MS})
  if current <= now then redis.call('PEXPIRE', KEYS[2], length + ${STRIKES_FORGOTTEN_MS}) end
end
if now + length > current then redis.call('SET', KEYS[1], now + length, 'PX', length) end
return {math.max(current, now + length), current > now and 0 or 1}`;

export async function pausedUntil({ redis }: Store): Promise<number | undefined> {
  const until = Number(await redis.get(githubKeys.pause));
  return until > Date.now() ? until : undefined;
}

/** Pauses every service, and returns until when. With no time from GitHub, each pause is twice the one before. */
export async function pauseRequests(
  { store, audit }: ServiceContext,
  namedEnd: number | undefined,
  error: string,
): Promise<number> {
  const now = Date.now();
  const length = namedEnd === undefined ? 0 : Math.min(Math.max(Math.ceil(namedEnd - now), 1), LONGEST_PAUSE_MS);
  const answer = await store.redis
    .eval(SCRIPT, 2, githubKeys.pause, githubKeys.strikes, now, length)
    .catch(() => [now + (length || SHORTEST_BLIND_PAUSE_MS), 1]);
  const [until, isNew] = z.tuple([z.number(), z.number()]).parse(answer);
  if (isNew) await audit.alone(auditEvent('github.rate_limited', { until: new Date(until).toISOString(), error }));
  return until;
}
