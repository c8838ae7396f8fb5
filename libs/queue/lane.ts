import { randomUUID } from 'node:crypto';
import { ZodError, z } from 'zod';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import { Directory } from '../store/table.ts';
import { type Transaction, type Version, versionOf } from '../store/transaction.ts';
import type { Jobs } from './jobs.ts';
import { Waker } from './wakes.ts';

/** An entry as Redis has it, whether or not it can be read. */
export interface StoredEntry {
  stored: string;
  version: Version;
}

export interface Entry<Payload> extends StoredEntry {
  id: string;
  /** When it was appended. */
  at: number;
  payload: Payload;
}

/** The head of a list cannot be read. Its consumer sets it aside, so that it blocks nothing. */
export class UnreadableEntry extends Error {
  constructor(
    readonly lane: Lane<unknown>,
    readonly key: string,
    readonly entry: StoredEntry,
    reason: string,
  ) {
    super(reason);
  }
}

export interface LaneOptions<Payload> {
  name: string;
  schema: z.ZodType<Payload>;
  /** The runner whose queue carries the wakes, for a lane that each runner drains its part of. */
  runner?: string;
  /** Gathers wakes for this long, for work that no one is waiting on. */
  wakeDelayMs?: number;
  jobs?: Jobs;
}

/**
 * Ordered work for each key: a Redis list holds the entries, and a wake has its consumer drain it.
 * BullMQ alone would reorder on a retry. The pending mark is written with the entry, so the sweeper makes
 * up for a wake lost to a crash.
 */
export class Lane<Payload> {
  readonly name: string;
  readonly runner: string | undefined;
  readonly waker: Waker;
  /** Key → its mark, for each key that wants a drain. */
  readonly pending: Directory;
  readonly #store: Store;
  readonly #entrySchema: z.ZodType<Omit<Entry<Payload>, keyof StoredEntry>>;

  constructor(store: Store, { name, schema, runner, wakeDelayMs = 0, jobs }: LaneOptions<Payload>) {
    const queue = runner === undefined ? name : `${name}-${runner}`;
    this.name = name;
    this.runner = runner;
    this.waker = new Waker(queue, jobs, wakeDelayMs);
    this.pending = new Directory(store.redis, keys.lanePending(queue));
    this.#store = store;
    this.#entrySchema = z.object({ id: z.string(), at: z.number(), payload: schema });
  }

  append(transaction: Transaction, key: string, payload: Payload): void {
    this.appendStored(transaction, key, JSON.stringify({ id: randomUUID(), at: Date.now(), payload }));
  }

  appendStored(transaction: Transaction, key: string, stored: string): void {
    transaction.add('RPUSH', keys.laneList(this.name, key), stored);
    this.nudge(transaction, key);
  }

  /** Asks for a drain without adding an entry. */
  nudge(transaction: Transaction, key: string): void {
    const name = `${this.pending.key} ${key}`;
    if (transaction.follows(name)) return;
    this.pending.put(transaction, key, pendingMark(0));
    transaction.afterCommit(name, () => this.waker.wake(key));
  }

  /** For the consumer: the first entries, up to one that cannot be read. It throws if that is the head. */
  async peek(key: string, count: number): Promise<Entry<Payload>[]> {
    const entries: Entry<Payload>[] = [];
    for (const stored of await this.#range(key, count)) {
      const entry = this.read(stored);
      if ('payload' in entry) entries.push(entry);
      else if (entries.length > 0) break;
      else throw new UnreadableEntry(this, key, stored, entry.error);
    }
    return entries;
  }

  /** The entries up to the first that cannot be read. */
  async listUnbroken(key: string): Promise<Entry<Payload>[]> {
    return this.peek(key, await this.length(key)).catch((error: unknown) => {
      if (error instanceof UnreadableEntry) return [];
      throw error;
    });
  }

  /** For onlookers: the readable ones among the first entries. */
  async list(key: string, count: number): Promise<Entry<Payload>[]> {
    return (await this.#range(key, count)).map((stored) => this.read(stored)).filter((entry) => 'payload' in entry);
  }

  /** The error never quotes the entry, which may hold a person's words. */
  read(entry: StoredEntry): Entry<Payload> | { error: string } {
    try {
      return { ...entry, ...this.#entrySchema.parse(JSON.parse(entry.stored)) };
    } catch (error) {
      const [issue] = error instanceof ZodError ? error.issues : [];
      return { error: `it cannot be read: ${issue ? `${issue.path.join('.')}: ${issue.message}` : 'it is not JSON'}` };
    }
  }

  /** Removes peeked entries. The transaction fails if another worker took them first. */
  ack(transaction: Transaction, key: string, entries: readonly StoredEntry[]): void {
    const [head] = entries;
    if (!head) return;
    this.expectHead(transaction, key, head);
    this.discard(transaction, key, entries.length);
  }

  /**
   * Gives one of `entries`, which begin at the head, another payload. The head is written anew as well, so that a
   * consumer which has read the old payload commits nothing.
   */
  revise(
    transaction: Transaction,
    key: string,
    entries: readonly Entry<Payload>[],
    index: number,
    payload: Payload,
  ): void {
    const list = keys.laneList(this.name, key);
    for (const [position, { id, at, version, payload: old }] of entries.entries()) {
      if (position !== 0 && position !== index) continue;
      const revised = { id, at, payload: position === index ? payload : old, revision: randomUUID() };
      transaction.expect('LINDEX', list, position, version).add('LSET', list, position, JSON.stringify(revised));
    }
  }

  /** Removes entries unread. */
  discard(transaction: Transaction, key: string, count: number): void {
    transaction.add('LTRIM', keys.laneList(this.name, key), count, -1);
  }

  expectHead(transaction: Transaction, key: string, head: StoredEntry): void {
    transaction.expect('LINDEX', keys.laneList(this.name, key), 0, head.version);
  }

  expectAtMost(transaction: Transaction, key: string, length: number): void {
    transaction.expect('LINDEX', keys.laneList(this.name, key), length, undefined);
  }

  length(key: string): Promise<number> {
    return this.#store.redis.llen(keys.laneList(this.name, key));
  }

  /** As bytes, so that an entry which is not even text still has the version that Redis gives it. */
  async #range(key: string, count: number): Promise<StoredEntry[]> {
    const range = await this.#store.redis.lrangeBuffer(keys.laneList(this.name, key), 0, count - 1);
    return range.map((bytes) => ({ stored: bytes.toString(), version: versionOf(bytes) }));
  }
}

/** Unique, so that a drain can tell whether more work came while it ran. `parseInt` gives the due time. */
export function pendingMark(dueAt: number): string {
  return `${Math.ceil(dueAt)}:${randomUUID()}`;
}
