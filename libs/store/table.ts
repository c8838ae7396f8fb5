import type { Redis } from 'ioredis';
import type { z } from 'zod';
import type { Transaction } from './transaction.ts';

/** A Redis hash of JSON values, checked on the way out. */
export class Table<Value> {
  readonly #redis: Redis;
  readonly #schema: z.ZodType<Value>;
  readonly key: string;

  constructor(redis: Redis, key: string, schema: z.ZodType<Value>) {
    this.#redis = redis;
    this.#schema = schema;
    this.key = key;
  }

  async get(id: string): Promise<Value | undefined> {
    const stored = await this.#redis.hget(this.key, id);
    return stored === null ? undefined : this.#schema.parse(JSON.parse(stored));
  }

  /** Reads in pages, so that a large table never blocks Redis. */
  async all(): Promise<Map<string, Value>> {
    const values = new Map<string, Value>();
    let cursor = '0';
    do {
      const [next, page] = await this.#redis.hscan(this.key, cursor, 'COUNT', 500);
      for (let at = 0; at < page.length; at += 2) {
        values.set(page[at] as string, this.#schema.parse(JSON.parse(page[at + 1] as string)));
      }
      cursor = next;
    } while (cursor !== '0');
    return values;
  }

  put(transaction: Transaction, id: string, value: Value): void {
    transaction.add('HSET', this.key, id, JSON.stringify(value));
  }

  remove(transaction: Transaction, id: string): void {
    transaction.add('HDEL', this.key, id);
  }
}
