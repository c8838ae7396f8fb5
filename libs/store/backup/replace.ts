import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { keys } from '../keys.ts';
import type { Store } from '../store.ts';
import { type Transaction, versionOf } from '../transaction.ts';
import { AUDIT_LIST, hashOf, type Snapshot } from './snapshot.ts';

const WRITES = { string: 'SET', hash: 'HSET', list: 'RPUSH', set: 'SADD', zset: 'ZADD' } as const;
/** Lua can pass a command only so many words. An even number, so that no pair is parted. */
const WORDS_AT_ONCE = 1000;
const CHARACTERS_AT_ONCE = 2 ** 20;
const KEYS_AT_ONCE = 1000;
/** What a killed restore has staged goes by itself. */
const STAGED_LIFETIME_MS = 600_000;

/**
 * Commits the transaction, with `next` in the place of `present` before the writes of `finish`. The data is written
 * beforehand in small steps, under other names, and the transaction renames it: as one command, it would take ten times
 * its size in memory, and have more words than Redis 6 accepts.
 */
export async function replaceData(
  store: Store,
  present: Snapshot,
  next: Snapshot,
  finish: (transaction: Transaction) => void,
): Promise<'committed' | 'conflict'> {
  const { redis } = store;
  const marker = keys.staged(randomUUID());
  const stagedName = (key: string): string => `${marker}:${key}`;
  // Conversations are most of the data, and Redis may have no room for them twice.
  const stays = (key: string): boolean =>
    key === AUDIT_LIST ||
    (key.startsWith(keys.history('')) && isDeepStrictEqual(present[key]?.words, next[key]?.words));
  const written = Object.entries(next).filter(([key, { words }]) => words.length > 0 && !stays(key));

  try {
    let step = store.transaction().add('HSET', marker, 'whole', 'yes').add('PEXPIRE', marker, STAGED_LIFETIME_MS);
    let characters = 0;
    for (const [key, { type, words }] of written) {
      for (let at = 0; at < words.length; at += WORDS_AT_ONCE) {
        const part = words.slice(at, at + WORDS_AT_ONCE);
        step.add(WRITES[type], stagedName(key), ...part).add('PEXPIRE', stagedName(key), STAGED_LIFETIME_MS);
        characters += part.reduce((sum, word) => sum + word.length, key.length);
        if (characters < CHARACTERS_AT_ONCE) continue;
        await step.commit();
        [step, characters] = [store.transaction(), 0];
      }
    }
    await step.commit();

    // The marker is the first to expire, so while it is there no rename can fail halfway through the transaction.
    const transaction = store.transaction().expect('HGET', marker, 'whole', versionOf('yes'));
    const derived = [keys.damaged, ...(await redis.keys(keys.listing('*')))];
    for (const key of new Set([...derived, ...Object.keys(present), ...Object.keys(next)])) {
      if (!stays(key)) transaction.add('DEL', key);
    }
    for (const [key, { expiresAt }] of written) {
      transaction.add('RENAME', stagedName(key), key);
      transaction.add(...(expiresAt ? ['PEXPIREAT', key, expiresAt] : ['PERSIST', key]));
    }
    finish(transaction);
    return await transaction.commit();
  } finally {
    const staged = [marker, ...written.map(([key]) => stagedName(key))];
    for (let at = 0; at < staged.length; at += KEYS_AT_ONCE)
      await redis.del(staged.slice(at, at + KEYS_AT_ONCE)).catch(() => {});
  }
}

/** The transaction fails if a record or a session has moved on since the snapshot, or one of these has got one. */
export function expectUnchanged(store: Store, transaction: Transaction, snapshot: Snapshot, ids: string[]): void {
  for (const name of ['records', 'sessions'] as const) {
    const values = hashOf(snapshot, keys[name]);
    for (const id of new Set([...values.keys(), ...ids])) {
      const value = values.get(id);
      store[name].expect(transaction, id, value && versionOf(value));
    }
  }
}
