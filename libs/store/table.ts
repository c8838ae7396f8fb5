import type { Redis } from 'ioredis';
import type { z } from 'zod';
import { keys } from './keys.ts';
import { type Transaction, type Version, versionOf } from './transaction.ts';

/** Reading in pages keeps a large table from blocking Redis. */
const PAGE_SIZE = 500;

export interface Versioned<Value> {
  value: Value;
  version: Version;
}

/** A Redis hash of plain strings. */
export class Directory {
  readonly #redis: Redis;
  readonly key: string;

  constructor(redis: Redis, key: string) {
    this.#redis = redis;
    this.key = key;
  }

  async get(id: string): Promise<string | undefined> {
    return (await this.#redis.hget(this.key, id)) ?? undefined;
  }

  /** Those that exist. */
  async getMany(ids: readonly string[]): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    for (let from = 0; from < ids.length; from += PAGE_SIZE) {
      const page = ids.slice(from, from + PAGE_SIZE);
      const values = await this.#redis.hmget(this.key, ...page);
      for (const [index, value] of values.entries()) if (value !== null) found.set(page[index] as string, value);
    }
    return found;
  }

  async all(): Promise<Map<string, string>> {
    const found = new Map<string, string>();
    let cursor = '0';
    do {
      const [next, page] = await this.#redis.hscan(this.key, cursor, 'COUNT', PAGE_SIZE);
      for (let at = 0; at < page.length; at += 2) found.set(page[at] as string, page[at + 1] as string);
      cursor = next;
    } while (cursor !== '0');
    return found;
  }

  ids(): Promise<string[]> {
    return this.#redis.hkeys(this.key);
  }

  size(): Promise<number> {
    return this.#redis.hlen(this.key);
  }

  put(transaction: Transaction, id: string, value: string | number): void {
    transaction.add('HSET', this.key, id, value);
  }

  putIfAbsent(transaction: Transaction, id: string, value: string | number): void {
    transaction.add('HSETNX', this.key, id, value);
  }

  increase(transaction: Transaction, id: string, amount: number): void {
    transaction.add('HINCRBY', this.key, id, amount);
  }

  remove(transaction: Transaction, id: string): void {
    transaction.add('HDEL', this.key, id);
  }

  /** The transaction fails unless the value is still this one, or still absent. */
  expect(transaction: Transaction, id: string, value: string | undefined): void {
    transaction.expect('HGET', this.key, id, value === undefined ? undefined : versionOf(value));
  }
}

/** A Redis hash of JSON values, checked on the way out. Each index is the set of ids whose values pass its test. */
export class Table<Value, Index extends string = never> {
  readonly #redis: Redis;
  readonly #texts: Directory;
  readonly #schema: z.ZodType<Value>;
  readonly #indexes: [string, (value: Value) => boolean][];
  readonly key: string;

  constructor(redis: Redis, key: string, schema: z.ZodType<Value>, indexes?: Record<Index, (value: Value) => boolean>) {
    this.#redis = redis;
    this.#texts = new Directory(redis, key);
    this.#schema = schema;
    this.#indexes = Object.entries(indexes ?? {});
    this.key = key;
  }

  async get(id: string): Promise<Value | undefined> {
    const stored = await this.#texts.get(id);
    return stored === undefined ? undefined : this.#parse(stored);
  }

  /** For a value that will be written only if nobody else has changed it. */
  async getVersioned(id: string): Promise<Versioned<Value> | undefined> {
    const stored = await this.#texts.get(id);
    return stored === undefined ? undefined : this.#versioned(stored);
  }

  async getMany(ids: readonly string[]): Promise<Map<string, Value>> {
    return mapValues(await this.#texts.getMany(ids), (stored) => this.#parse(stored));
  }

  async all(): Promise<Map<string, Value>> {
    return mapValues(await this.#texts.all(), (stored) => this.#parse(stored));
  }

  async allVersioned(): Promise<Map<string, Versioned<Value>>> {
    return mapValues(await this.#texts.all(), (stored) => this.#versioned(stored));
  }

  async where(index: Index): Promise<Map<string, Value>> {
    return this.getMany(await this.ids(index));
  }

  ids(index?: Index): Promise<string[]> {
    return index ? this.#redis.smembers(keys.index(this.key, index)) : this.#texts.ids();
  }

  size(): Promise<number> {
    return this.#texts.size();
  }

  /** Returns the version that the value has once the transaction commits. */
  put(transaction: Transaction, id: string, value: Value): Version {
    const stored = JSON.stringify(value);
    this.#texts.put(transaction, id, stored);
    for (const [name, test] of this.#indexes)
      transaction.add(test(value) ? 'SADD' : 'SREM', keys.index(this.key, name), id);
    return versionOf(stored);
  }

  remove(transaction: Transaction, id: string): void {
    this.#texts.remove(transaction, id);
    for (const [name] of this.#indexes) transaction.add('SREM', keys.index(this.key, name), id);
  }

  /** The transaction fails unless the value is still at this version, or still absent. */
  expect(transaction: Transaction, id: string, version: Version | undefined): void {
    transaction.expect('HGET', this.key, id, version);
  }

  #parse(stored: string): Value {
    return this.#schema.parse(JSON.parse(stored));
  }

  #versioned(stored: string): Versioned<Value> {
    return { value: this.#parse(stored), version: versionOf(stored) };
  }
}

function mapValues<Value>(texts: Map<string, string>, read: (stored: string) => Value): Map<string, Value> {
  return new Map([...texts].map(([id, stored]) => [id, read(stored)]));
}
