import type { ServiceContext } from '../runtime/service.ts';
import { type Lane, pendingMark, UnreadableEntry } from './lane.ts';
import { setAside } from './set-aside.ts';
import { STOP_GRACE_MS, Turns } from './turns.ts';
import { SWEEP_INTERVAL_MS, sweepRegularly } from './wakes.ts';

/** `done`: nothing is left. Otherwise drain again at that time, or sooner if something wakes the key. */
export type DrainResult = 'done' | { againAt: number };

export const AGAIN: DrainResult = { againAt: 0 };

export interface DrainOptions {
  concurrency: number;
  /** May run twice at once after a freeze, so its writes must be guarded. A throw is retried. */
  drain(key: string): Promise<DrainResult>;
}

export interface Drainer {
  stop(): Promise<void>;
}

const SETTLE_AFTER_MS = 50;
const RETRY_AFTER_ERROR_MS = 1000;
/** So many due keys are a backlog whose jobs wait. Waking them all at every sweep would cost more than draining them. */
const BACKLOG = { keys: 50, sweepsPerWake: 10 };

/**
 * Runs a lane's drains. A drain that must wait ends and leaves a due time, because a delayed job
 * would absorb wakes, and a stop would then wait behind a retry.
 */
export function drainLane<Payload>(
  context: ServiceContext,
  lane: Lane<Payload>,
  { concurrency, drain }: DrainOptions,
): Drainer {
  const { store, log } = context;
  const timers = new Map<string, NodeJS.Timeout>();
  const turns = new Turns(concurrency, process);
  let lastSweep = { count: 0, due: new Map<string, string>() };

  async function process(key: string): Promise<void> {
    clearTimeout(timers.get(key));
    timers.delete(key);
    // Sent ahead of the drain's own reads on the same connection, so work that they miss changes the mark.
    const mark = lane.pending.get(key).catch(() => null);
    const result = await drain(key)
      .catch(setAsideIfUnreadable)
      .catch((error: unknown): DrainResult => {
        log.warn({ err: error, lane: lane.name, key }, 'drain failed and will be retried');
        return { againAt: Date.now() + RETRY_AFTER_ERROR_MS };
      });
    if (result !== 'done') wakeAt(key, result.againAt);
    const marked = await mark;
    // Not awaited: if this write is lost, the mark stays and the key is merely drained once more.
    const finish = (): void => void settle(key, marked, result).catch(() => {});
    if (result !== 'done' || worker || !marked) return finish();
    // Its sync would hold up the next lane's reads. Only with one consumer can the key's next drain call it off.
    timers.set(key, setTimeout(() => timers.delete(key) && finish(), SETTLE_AFTER_MS).unref());
  }

  async function setAsideIfUnreadable(error: unknown): Promise<DrainResult> {
    if (!(error instanceof UnreadableEntry)) throw error;
    await store.write((transaction) => {
      error.lane.ack(transaction, error.key, [error.entry]);
      setAside(context, transaction, { ...error, error: error.message });
    });
    return AGAIN;
  }

  /** `mark` is null if it could not be read. */
  async function settle(key: string, mark: string | null | undefined, result: DrainResult): Promise<void> {
    if (mark === null || (mark === undefined && result === 'done')) return;
    await store.write((transaction) => {
      lane.pending.expect(transaction, key, mark);
      if (result === 'done') lane.pending.remove(transaction, key);
      else lane.pending.put(transaction, key, pendingMark(result.againAt));
    });
  }

  function wakeAt(key: string, dueAt: number): void {
    const delay = dueAt - Date.now();
    if (delay <= 0) lane.waker.wake(key);
    else if (delay < 5 * SWEEP_INTERVAL_MS) timers.set(key, setTimeout(() => lane.waker.wake(key), delay).unref());
  }

  async function sweep(horizon: number): Promise<void> {
    const pending = await lane.pending.all().catch(() => []);
    const due = [...pending].filter(([key, mark]) => !turns.has(key) && Number.parseInt(mark, 10) <= horizon);
    const isBacklog = due.length > BACKLOG.keys && lastSweep.count % BACKLOG.sweepsPerWake !== 0;
    for (const [key, mark] of due) if (!isBacklog || lastSweep.due.get(key) !== mark) lane.waker.wake(key);
    lastSweep = { count: lastSweep.count + 1, due: new Map(due) };
    await worker?.tend(due.length > 0);
  }

  const worker = lane.waker.jobs?.work(lane.waker.queueName, concurrency, (key) => turns.take(key));
  // While Redis is away a drain could only fail. The sweeps make up for it.
  lane.waker.listener = (key) => void (store.isConnected() && turns.take(key));

  // The config may have changed since a wait began, so the first sweep ignores due times.
  void sweep(Number.POSITIVE_INFINITY);
  const stopSweeping = sweepRegularly(() => void sweep(Date.now()));

  return {
    async stop(): Promise<void> {
      stopSweeping();
      await Promise.all([worker?.close(), turns.close(store.isConnected() ? STOP_GRACE_MS : 0)]);
      for (const timer of timers.values()) clearTimeout(timer);
    },
  };
}
