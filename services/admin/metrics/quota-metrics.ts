import type { Store } from '../../../libs/store/store.ts';
import { metric } from './metric.ts';

/** A figure that GitHub has not reported has no sample, since zero would mean that the quota is spent. */
export async function quotaMetrics(store: Store): Promise<object[]> {
  const { remaining, limit, resetAt, pausedUntil = 0, createdLastHour } = await store.rateLimits.quota('github');
  const gauge = (name: string, help: string, value: number | undefined): object =>
    metric('gauge', `the_loop_github_${name}`, help, value === undefined ? [] : [{ value }]);
  return [
    gauge('quota_remaining', 'Requests left until the quota resets.', remaining),
    gauge('quota_limit', 'Requests in a full quota.', limit),
    gauge('quota_reset_timestamp_seconds', 'When the quota resets.', resetAt && resetAt / 1000),
    gauge('pause_seconds', 'How long a rate limit still stops requests.', Math.max(pausedUntil - Date.now(), 0) / 1000),
    gauge('created_last_hour', 'Comments and reactions posted in the last hour.', createdLastHour),
  ];
}
