import { z } from 'zod';
import type { ServiceContext } from '../runtime/service.ts';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import { ScratchTable, type Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { AGAIN, type Drainer, type DrainResult, drainLane } from './drain-lane.ts';
import type { Entry, Lane } from './lane.ts';

const LONGEST_BACKOFF_MS = 300_000;

const triesSchema = z.object({
  count: z.number().int(),
  notBefore: z.number(),
  /** Why the last one failed. */
  error: z.string().optional(),
  /** Only the operator can mend that. */
  isBlocked: z.boolean().optional(),
  /** The ticket has been told of the wait. */
  told: z.boolean().optional(),
});
/** How often a queued entry has been tried, and when it may be tried again. */
export type Tries = z.infer<typeof triesSchema>;

export interface Work<Payload> {
  key: string;
  head: Entry<Payload>;
  /** The head and those behind it, up to the consumer's `batch`. */
  entries: Entry<Payload>[];
  /** Counts from 1. */
  attempt: number;
  earlier: Tries | undefined;
  /** Commits with the verdict, unless another worker has taken the head. */
  transaction: Transaction;
  /** Stores the attempt before an act that must not be doubled. Whoever comes next waits this long. */
  claim(forMs: number): Promise<'committed' | 'conflict'>;
}

/** `taken` is how many entries are finished with. */
export type Verdict =
  | { outcome: 'done'; taken?: number; againAt?: number }
  /** Nothing is tried before `at`. With `isFree`, this attempt does not count. */
  | ({ outcome: 'retry'; at: number; taken?: number; isFree?: boolean } & Omit<Tries, 'count' | 'notBefore'>)
  /** Spends no attempt, and a new entry cuts it short. */
  | { outcome: 'wait'; until: number };

export const DONE: Verdict = { outcome: 'done' };

export interface Consumer<Payload> {
  lane: Lane<Payload>;
  batch?: number;
  /** Only a consumer that says so is told of earlier tries, since that costs a read. */
  retries?: boolean;
  /** May run twice at once after a freeze. A throw commits nothing, and is retried. */
  handle(work: Work<Payload>): Promise<Verdict>;
  /** Runs in place of `handle` when a key is woken before its retry is due. */
  whileWaiting?(work: Work<Payload>): void;
}

export function consume<Payload>(context: ServiceContext, consumer: Consumer<Payload>, concurrency: number): Drainer {
  return drainLane(context, consumer.lane, { concurrency, drain: (key) => consumeOnce(context, consumer, key) });
}

/** Hands the head of one key to the consumer, and commits its verdict with what it wrote. */
export async function consumeOnce<Payload>(
  { store }: ServiceContext,
  { lane, batch = 1, retries, handle, whileWaiting }: Consumer<Payload>,
  key: string,
): Promise<DrainResult> {
  const entries = await lane.peek(key, batch);
  const [head] = entries;
  if (!head) return 'done';
  const tries = triesTable(store);
  let { value: earlier, version } = (retries && (await tries.getVersioned(head.id))) || {};
  const attempt = (earlier?.count ?? 0) + 1;
  const transaction = store.transaction();
  lane.expectHead(transaction, key, head);

  function claim(forMs: number): Promise<'committed' | 'conflict'> {
    const { id } = head as Entry<Payload>;
    const claiming = store.transaction();
    lane.expectHead(claiming, key, head as Entry<Payload>);
    tries.expect(claiming, id, version);
    version = tries.put(claiming, id, { count: attempt, notBefore: Date.now() + forMs, error: earlier?.error });
    return claiming.commit();
  }

  const work = { key, head, entries, attempt, earlier, transaction, claim };
  const notBefore = earlier?.notBefore ?? 0;
  const isEarly = notBefore > Date.now();
  if (isEarly) whileWaiting?.(work);
  const verdict: Verdict = isEarly ? { outcome: 'wait', until: notBefore } : await handle(work);
  if (verdict.outcome === 'wait') {
    if (!transaction.isEmpty) await transaction.commit();
    return { againAt: verdict.until };
  }

  const taken = verdict.taken ?? (verdict.outcome === 'done' ? entries.length : 0);
  if (taken > 0) lane.discard(transaction, key, taken);
  if (retries && taken > 0) for (const { id } of entries.slice(0, taken)) tries.remove(transaction, id);
  if (verdict.outcome === 'retry') {
    const { at, isFree, error, isBlocked, told = earlier?.told } = verdict;
    // A replica that has taken this entry over may be about to tell the ticket the same.
    tries.expect(transaction, head.id, version);
    const count = isFree ? attempt - 1 : attempt;
    tries.put(transaction, (entries[taken] ?? head).id, { count, notBefore: at, error, isBlocked, told });
    await transaction.commit();
    return { againAt: at };
  }
  const [outcome, left] = await Promise.all([transaction.commit(), lane.length(key)]);
  if (outcome === 'conflict') return AGAIN;
  return left === 0 ? 'done' : { againAt: verdict.againAt ?? 0 };
}

/** The pause after the given number of failures: it starts at the first delay and doubles. */
export function backoffMs(firstDelaySeconds: number, failures: number): number {
  const first = firstDelaySeconds * 1000;
  return Math.min(first * 2 ** (failures - 1), Math.max(first, LONGEST_BACKOFF_MS));
}

export interface Stuck<Payload> {
  key: string;
  head: Entry<Payload>;
  tries: Tries;
}

/** The keys whose head has failed and waits for another try. */
export async function listStuck<Payload>(store: Store, lane: Lane<Payload>): Promise<Stuck<Payload>[]> {
  const stuck = await Promise.all(
    (await lane.pending.ids()).map(async (key) => {
      const [head] = await lane.list(key, 1);
      const tries = head && (await triesTable(store).get(head.id));
      return head && tries?.error !== undefined ? [{ key, head, tries }] : [];
    }),
  );
  return stuck.flat();
}

export function triesTable({ redis }: Store): Table<Tries> {
  return new ScratchTable(redis, keys.tries, triesSchema);
}
