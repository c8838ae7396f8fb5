import type { EventLoopUtilization } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';

export const STOP_GRACE_MS = 10_000;

/** The share of its time that a process with no room for more work is busy. */
const SATURATED = 0.9;
const REST_FACTOR = 8;
const LONGEST_REST_MS = 250;

interface Turn {
  done: Promise<void>;
  /** From then on its drain may miss what is written. */
  began?: EventLoopUtilization;
}

/** Runs one drain of a key at a time in this process. The calls that come during one share the next. */
export class Turns {
  readonly #drain: (key: string) => Promise<void>;
  readonly #limit: LimitFunction;
  /** The last that was asked for of each key. */
  readonly #latest = new Map<string, Turn>();
  #isClosed = false;

  /** `drain` must not reject. */
  constructor(concurrency: number, drain: (key: string) => Promise<void>) {
    this.#drain = drain;
    this.#limit = pLimit(concurrency);
  }

  has(key: string): boolean {
    return this.#latest.has(key);
  }

  /** Resolves after a drain that began after this call. */
  take(key: string): Promise<void> {
    const latest = this.#latest.get(key);
    if (latest && !latest.began) return latest.done;
    const run = async (): Promise<void> => {
      turn.began = performance.eventLoopUtilization();
      if (!this.#isClosed) await this.#drain(key);
      if (this.#latest.get(key) === turn) this.#latest.delete(key);
    };
    const turn: Turn = { done: this.#after(latest).then(() => this.#limit(run)) };
    this.#latest.set(key, turn);
    return turn.done;
  }

  /** A drain costs much the same for one entry as for ten, so a saturated process lets them gather. */
  async #after(turn: Turn | undefined): Promise<void> {
    if (!turn) return;
    await turn.done;
    const { utilization, active } = performance.eventLoopUtilization(turn.began);
    if (utilization > SATURATED) await sleep(Math.min(REST_FACTOR * active, LONGEST_REST_MS));
  }

  /** Begins no more, and gives those that run `graceMs` to end. The others' keys keep their pending marks. */
  async close(graceMs: number): Promise<void> {
    this.#isClosed = true;
    const ended = Promise.all([...this.#latest.values()].map(({ done }) => done));
    await Promise.race([ended, sleep(graceMs, undefined, { ref: false })]);
  }
}
