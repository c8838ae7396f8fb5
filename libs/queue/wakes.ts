import type { Jobs } from './jobs.ts';

/** Tells a lane's consumer that a key wants a drain: by a job, or where there are none, by a call. */
export class Waker {
  readonly #gathering = new Set<string>();
  /** The consumer in this process, on a Redis without jobs. Other processes' wakes reach it by its sweeps. */
  listener: ((key: string) => void) | undefined;

  constructor(
    readonly queueName: string,
    readonly jobs: Jobs | undefined,
    private readonly delayMs: number,
  ) {}

  /** Never fails: the sweeper repeats a wake that did not arrive. */
  wake(key: string): void {
    if (this.#gathering.has(key)) return;
    this.#gathering.add(key);
    const send = (): void => {
      this.#gathering.delete(key);
      if (this.jobs) this.jobs.add(this.queueName, key);
      else this.listener?.(key);
    };
    if (this.delayMs > 0) setTimeout(send, this.delayMs).unref();
    else queueMicrotask(send);
  }
}

export const SWEEP_INTERVAL_MS = 2000;

const sweeps = new Set<() => void>();
let timer: NodeJS.Timeout | undefined;

/** All lanes of a process sweep on one timer, since waking up is most of what idling costs. Returns how to stop. */
export function sweepRegularly(sweep: () => void): () => void {
  sweeps.add(sweep);
  timer ??= setInterval(() => {
    for (const each of sweeps) each();
  }, SWEEP_INTERVAL_MS);
  return () => {
    sweeps.delete(sweep);
    if (sweeps.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}
