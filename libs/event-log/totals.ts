import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import type { LogLine } from './log-line.ts';

export const LATENCY_BUCKETS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600, Number.POSITIVE_INFINITY];

/**
 * Counts `given-up`, `latency-ms`, and `le:<seconds>` for the deliveries within each bucket. It goes with the lines'
 * ack, so each counts once, whichever process logged it.
 */
export function addToTotals(
  { totals }: Store,
  transaction: Transaction,
  entries: readonly { payload: LogLine }[],
): void {
  const sums = new Map<string, number>();
  const add = (field: string, amount: number): void => void sums.set(field, (sums.get(field) ?? 0) + amount);
  for (const { event, latency_ms } of entries.map(({ payload }) => payload)) {
    if (event === 'poll.comment_failed') add('given-up', 1);
    if (event !== 'dispatch.succeeded' || typeof latency_ms !== 'number') continue;
    add('latency-ms', Math.max(Math.round(latency_ms), 0));
    for (const bound of LATENCY_BUCKETS) if (latency_ms <= bound * 1000) add(`le:${bound}`, 1);
  }
  for (const [field, amount] of sums) totals.increase(transaction, field, amount);
}
