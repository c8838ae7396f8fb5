import { keys } from './keys.ts';
import type { Store } from './store.ts';

/** So that a repository which is no longer used stops being named. Each refusal renews it. */
const LIFETIME_MS = 24 * 3_600_000;

/** `text` names a permission that a platform has just refused or granted, and is the same each time. */
export function notePermission(store: Store, text: string, answer: 'refused' | 'granted'): Promise<void> {
  return store.write((transaction) => {
    transaction.add('ZREMRANGEBYSCORE', keys.lackingPermissions, '-inf', Date.now());
    if (answer === 'granted') transaction.add('ZREM', keys.lackingPermissions, text);
    else transaction.add('ZADD', keys.lackingPermissions, Date.now() + LIFETIME_MS, text);
  });
}

export function readLackingPermissions({ redis }: Store): Promise<string[]> {
  return redis.zrangebyscore(keys.lackingPermissions, Date.now(), '+inf');
}
