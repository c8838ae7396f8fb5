import type { Spending } from '../../../libs/platform/tracker.ts';
import type { Pace } from '../../../libs/store/polls.ts';

// Two buckets, one for the hourly quota and one for requests a minute. What a poll costs is known only afterwards, so
// it runs up a debt, and the next poll waits until that is paid.

const HOUR_MS = 3_600_000;
/** Of the hourly quota, kept for posting. */
const RESERVED = 0.1;
/** Of the rest, how much may go at once. */
const BURST = 0.25;
/** Looks at checks are counted but do not wait here, and must not stop the polls for long. */
const MOST_DEBT = { share: 0.02, requests: 50 };
/** Of the limit for a minute: the steady rate, and what may go at once. A minute full of posts takes the rest. */
const MINUTE = { rate: 0.5, burst: 0.05 };

type Quota = NonNullable<Spending['quota']>;
export type Limit = 'hour' | 'minute';

const spareOf = ({ remaining, limit }: Quota): number => Math.max(remaining - limit * RESERVED, 0);
const within = (value: number, least: number, most: number): number => Math.min(Math.max(value, least), most);
const requestsPerMs = ({ perMinute }: Quota): number => (perMinute * MINUTE.rate) / 60_000;

/** Undefined on a platform that reports no quota, where nothing is paced. */
export function advance(pace: Pace | undefined, spent: Spending | undefined, now: number): Pace | undefined {
  const reported = spent?.quota ?? pace?.quota;
  if (!reported) return undefined;
  const quota = now < reported.resetAt ? reported : { ...reported, remaining: reported.limit, resetAt: now + HOUR_MS };
  const [spare, elapsed] = [spareOf(quota), pace ? Math.max(now - pace.at, 0) : 0];
  const { requests = 0, charged = 0 } = spent ?? {};

  const [fullHour, fullMinute] = [spare * BURST, quota.perMinute * MINUTE.burst];
  const saved = pace && now >= pace.quota.resetAt ? Math.max(pace.hour, 0) : (pace?.hour ?? fullHour);
  const hour = saved + (spare * elapsed) / (quota.resetAt - now + elapsed) - charged;
  const minute = (pace?.minute ?? fullMinute) + elapsed * requestsPerMs(quota) - requests;
  return {
    at: now,
    quota,
    hour: within(hour, -Math.max(spare * MOST_DEBT.share, MOST_DEBT.requests), fullHour),
    minute: within(minute, -quota.perMinute * MINUTE.rate, fullMinute),
  };
}

/** How long the next poll waits, from `pace.at`. What is spare is spread over the time until the quota is renewed. */
export function waitOf(pace: Pace | undefined): { ms: number; limit: Limit } | undefined {
  if (!pace) return undefined;
  const { at, quota, hour, minute } = pace;
  const forHour = hour < 0 ? Math.min(-hour / spareOf(quota), 1) * (quota.resetAt - at) : 0;
  const forMinute = -minute / requestsPerMs(quota);
  const ms = Math.ceil(Math.max(forHour, forMinute));
  return ms > 0 ? { ms, limit: forHour >= forMinute ? 'hour' : 'minute' } : undefined;
}

/** Whether there is enough of the hourly quota for what could be put off. */
export function hasPlenty(pace: Pace | undefined): boolean {
  return !pace || pace.hour > (spareOf(pace.quota) * BURST) / 2;
}
