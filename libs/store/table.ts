import { randomUUID } from 'node:crypto';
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

/** A stored value does not parse. It is never taken for an absent one by whoever asks for it alone. */
export class UnreadableValue extends Error {
  constructor(
    readonly id: string,
    readonly stored: string,
  ) {
    super(
      `what is stored of ${id} cannot be read; \`the-loop status\` names it, and \`the-loop sessions reset\` mends it`,
    );
  }
}

/** For `catch`, where a work item whose record is damaged must not hold up the others. */
export function ifUnreadable<Fallback>(fallback: Fallback): (error: unknown) => Fallback {
  return (error) => {
    if (error instanceof UnreadableValue) return fallback;
    throw error;
  };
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
    for await (const page of this.pages(PAGE_SIZE)) for (const [id, value] of page) found.set(id, value);
    return found;
  }

  async *pages(size: number): AsyncGenerator<Map<string, string>> {
    let cursor = '0';
    do {
      const { next, found } = await this.scan(cursor, size);
      if (found.size > 0) yield found;
      cursor = next;
    } while (cursor !== '0');
  }

  /** About `size` entries. The cursor `0` is both the start and the end. */
  async scan(cursor: string, size: number): Promise<{ next: string; found: Map<string, string> }> {
    const [next, page] = await this.#redis.hscan(this.key, cursor, 'COUNT', size);
    const found = new Map<string, string>();
    for (let at = 0; at < page.length; at += 2) found.set(page[at] as string, page[at + 1] as string);
    return { next, found };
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

interface TableOptions<Value, Index extends string> {
  indexes?: Record<Index, (value: Value) => boolean>;
  /** Each write marks its id here. */
  marks?: Directory;
  onUnreadable?(id: string): void;
}

/** A Redis hash of JSON values, checked on the way out. Each index is the set of ids whose values pass its test. Listings leave out what cannot be read. */
export class Table<Value, Index extends string = never> {
  readonly #redis: Redis;
  readonly #texts: Directory;
  readonly #schema: z.ZodType<Value>;
  readonly #indexes: [string, (value: Value) => boolean][];
  readonly #options: TableOptions<Value, Index>;
  #checkCursor = '0';
  readonly key: string;

  constructor(redis: Redis, key: string, schema: z.ZodType<Value>, options: TableOptions<Value, Index> = {}) {
    this.#redis = redis;
    this.#texts = new Directory(redis, key);
    this.#schema = schema;
    this.#indexes = Object.entries(options.indexes ?? {});
    this.#options = options;
    this.key = key;
  }

  async get(id: string): Promise<Value | undefined> {
    const stored = await this.#texts.get(id);
    return stored === undefined ? undefined : this.#parse(id, stored);
  }

  /** For a value that will be written only if nobody else has changed it. */
  async getVersioned(id: string): Promise<Versioned<Value> | undefined> {
    const stored = await this.#texts.get(id);
    return stored === undefined ? undefined : this.#versioned(id, stored);
  }

  async getMany(ids: readonly string[]): Promise<Map<string, Value>> {
    return mapValues(await this.#texts.getMany(ids), (id, stored) => this.#parse(id, stored));
  }

  async all(): Promise<Map<string, Value>> {
    return mapValues(await this.#texts.all(), (id, stored) => this.#parse(id, stored));
  }

  async allVersioned(): Promise<Map<string, Versioned<Value>>> {
    return mapValues(await this.#texts.all(), (id, stored) => this.#versioned(id, stored));
  }

  /** Among these, or all. */
  async unreadableIds(ids?: readonly string[]): Promise<string[]> {
    return this.#unreadableIn(await (ids ? this.#texts.getMany(ids) : this.#texts.all()));
  }

  /** Among the next `count` values, going round the table from one call to the next. */
  async checkSome(count: number): Promise<string[]> {
    const { next, found } = await this.#texts.scan(this.#checkCursor, count);
    this.#checkCursor = next;
    return this.#unreadableIn(found);
  }

  #unreadableIn(texts: Map<string, string>): string[] {
    const readable = mapValues(texts, (id, stored) => this.#parse(id, stored));
    return [...texts.keys()].filter((id) => !readable.has(id));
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

  /** Returns the version that the value has once the transaction commits. Given what it `replaces`, unchanged indexes are not written. */
  put(transaction: Transaction, id: string, value: Value, replaces?: Value): Version {
    const stored = JSON.stringify(value);
    this.#texts.put(transaction, id, stored);
    for (const [name, test] of this.#indexes)
      if (replaces === undefined || test(replaces) !== test(value))
        transaction.add(test(value) ? 'SADD' : 'SREM', keys.index(this.key, name), id);
    this.#options.marks?.put(transaction, id, randomUUID());
    return versionOf(stored);
  }

  remove(transaction: Transaction, id: string): void {
    this.#texts.remove(transaction, id);
    this.#options.marks?.put(transaction, id, randomUUID());
    for (const [name] of this.#indexes) transaction.add('SREM', keys.index(this.key, name), id);
  }

  /** The transaction fails unless the value is still at this version, or still absent. */
  expect(transaction: Transaction, id: string, version: Version | undefined): void {
    transaction.expect('HGET', this.key, id, version);
  }

  #parse(id: string, stored: string): Value {
    try {
      return this.#schema.parse(JSON.parse(stored));
    } catch {
      this.#options.onUnreadable?.(id);
      throw new UnreadableValue(id, stored);
    }
  }

  #versioned(id: string, stored: string): Versioned<Value> {
    return { value: this.#parse(id, stored), version: versionOf(stored) };
  }
}

/** A table of bookkeeping that can be begun afresh, so a value that cannot be read is removed. */
export class ScratchTable<Value> extends Table<Value> {
  readonly #redis: Redis;

  constructor(redis: Redis, key: string, schema: z.ZodType<Value>) {
    super(redis, key, schema);
    this.#redis = redis;
  }

  override async get(id: string): Promise<Value | undefined> {
    return (await this.getVersioned(id))?.value;
  }

  override async getVersioned(id: string): Promise<Versioned<Value> | undefined> {
    const found = await super.getVersioned(id).catch(ifUnreadable(null));
    if (found === null) await this.#redis.hdel(this.key, id);
    return found ?? undefined;
  }
}

function mapValues<Value>(texts: Map<string, string>, read: (id: string, stored: string) => Value): Map<string, Value> {
  const values = new Map<string, Value>();
  for (const [id, stored] of texts) {
    try {
      values.set(id, read(id, stored));
    } catch {}
  }
  return values;
}
