import { keys } from './keys.ts';
import type { Store } from './store.ts';

/** A warning lapses unless it is renewed, so that those of a killed process go away. */
export const WARNING_LIFETIME_MS = 15_000;

export function replaceConfigWarning(store: Store, last: string | undefined, next: string | undefined): Promise<void> {
  return store.write((transaction) => {
    transaction.add('ZREMRANGEBYSCORE', keys.configWarnings, '-inf', Date.now());
    if (last) transaction.add('ZREM', keys.configWarnings, last);
    if (next) transaction.add('ZADD', keys.configWarnings, Date.now() + WARNING_LIFETIME_MS, next);
  });
}

/** Where any running process differs from its config file. */
export function readConfigWarnings({ redis }: Store): Promise<string[]> {
  return redis.zrangebyscore(keys.configWarnings, Date.now(), '+inf');
}
