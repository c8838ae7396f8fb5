import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { z } from 'zod';
import { FORMAT_VERSION, formatVersionSchema } from '../domain/format.ts';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import { Waker } from './waker.ts';

export interface Entry<Payload> {
  id: string;
  /** When it was appended. */
  at: number;
  payload: Payload;
}

export interface LaneOptions<Payload> {
  name: string;
  schema: z.ZodType<Payload>;
  /** The BullMQ queue that carries the wakes. Defaults to `name`. */
  queue?: string;
  /** Gathers wakes for this long, for work that no one is waiting on. */
  wakeDelayMs?: number;
}

/**
 * Ordered work for each key: a Redis list holds the entries, and one deduplicated BullMQ job drains it.
 * BullMQ alone would reorder on a retry. The pending mark is written with the entry, so the sweeper makes
 * up for a wake lost to a crash.
 */
export class Lane<Payload> {
  readonly name: string;
  readonly waker: Waker;
  readonly pendingKey: string;
  readonly #store: Store;
  readonly #log: Logger;
  readonly #entrySchema: z.ZodType<Entry<Payload>>;

  constructor(store: Store, log: Logger, { name, schema, queue = name, wakeDelayMs = 0 }: LaneOptions<Payload>) {
    this.name = name;
    this.waker = new Waker(store.redis, queue, wakeDelayMs);
    this.pendingKey = keys.lanePending(queue);
    this.#store = store;
    this.#log = log;
    this.#entrySchema = z.object({ v: formatVersionSchema, id: z.string(), at: z.number(), payload: schema });
  }

  append(transaction: Transaction, key: string, payload: Payload): void {
    const entry = { id: randomUUID(), v: FORMAT_VERSION, at: Date.now(), payload };
    transaction.add('RPUSH', keys.laneList(this.name, key), JSON.stringify(entry));
    this.nudge(transaction, key);
  }

  /** Asks for a drain without adding an entry. */
  nudge(transaction: Transaction, key: string): void {
    const name = `${this.pendingKey} ${key}`;
    if (transaction.follows(name)) return;
    transaction.add('HSET', this.pendingKey, key, pendingMark(0));
    transaction.afterCommit(name, () => this.waker.wake(key));
  }

  /** The first entries, left in place until `ack`. An unreadable one is set aside, so it blocks nothing. */
  async peek(key: string, count: number): Promise<Entry<Payload>[]> {
    const list = keys.laneList(this.name, key);
    const entries: Entry<Payload>[] = [];
    for (const stored of await this.#store.redis.lrange(list, 0, count - 1)) {
      const entry = this.#read(stored);
      if (entry) entries.push(entry);
      else if (entries.length > 0) break;
      else {
        this.#log.error({ lane: this.name, key }, `an unreadable entry was moved to ${keys.unreadable}`);
        const setAside = this.#store.transaction().guard('LINDEX', list, 0, stored);
        await setAside.add('RPUSH', keys.unreadable, stored).add('LPOP', list).commit();
        return this.peek(key, count);
      }
    }
    return entries;
  }

  /** Removes peeked entries. The transaction fails if another worker took them first. */
  ack(transaction: Transaction, key: string, entries: readonly Entry<Payload>[]): void {
    const [head] = entries;
    if (!head) return;
    this.guardHead(transaction, key, head);
    transaction.add('LTRIM', keys.laneList(this.name, key), entries.length, -1);
  }

  guardHead(transaction: Transaction, key: string, head: Entry<Payload>): void {
    transaction.guard('LINDEX', keys.laneList(this.name, key), 0, `{"id":"${head.id}"`);
  }

  length(key: string): Promise<number> {
    return this.#store.redis.llen(keys.laneList(this.name, key));
  }

  #read(stored: string): Entry<Payload> | undefined {
    try {
      return this.#entrySchema.parse(JSON.parse(stored));
    } catch {
      return undefined;
    }
  }
}

/** Unique, so that a drain can tell whether more work came while it ran. `parseInt` gives the due time. */
export function pendingMark(dueAt: number): string {
  return `${Math.ceil(dueAt)}:${randomUUID()}`;
}
