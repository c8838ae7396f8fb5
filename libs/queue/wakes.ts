import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { z } from 'zod';
import { connectWorker } from '../store/connect.ts';
import { KEY_PREFIX } from '../store/keys.ts';

/** The one place that adds drain jobs: a producer with other options would lose wakes. */
export class Waker {
  readonly queueName: string;
  readonly #redis: Redis;
  readonly #delayMs: number;
  readonly #gathering = new Set<string>();
  #queue: Queue | undefined;

  constructor(redis: Redis, queueName: string, delayMs: number) {
    this.#redis = redis;
    this.queueName = queueName;
    this.#delayMs = delayMs;
  }

  get queue(): Queue {
    this.#queue ??= new Queue(this.queueName, {
      connection: this.#redis,
      prefix: KEY_PREFIX,
      // Without both, a queue first used while Redis is away stays broken.
      skipWaitingForReady: true,
      skipVersionCheck: true,
      streams: { events: { maxLen: 100 } },
    }).on('error', () => {});
    return this.#queue;
  }

  /** Never fails: the sweeper repeats a wake that did not arrive. */
  wake(key: string): void {
    if (this.#gathering.has(key)) return;
    this.#gathering.add(key);
    const add = (): void => {
      this.#gathering.delete(key);
      this.queue
        .add(
          'drain',
          { key },
          { deduplication: { id: key, keepLastIfActive: true }, removeOnComplete: true, removeOnFail: true },
        )
        .catch(() => {});
    };
    if (this.#delayMs > 0) setTimeout(add, this.#delayMs).unref();
    else queueMicrotask(add);
  }
}

export interface DrainWorker {
  /** Queues a killed worker's jobs again. It takes two calls to be sure of one. */
  recoverStalled(): void;
  /** Gives running drains a moment to finish, unless `now`. */
  close(now?: boolean): Promise<void>;
}

interface WorkerOptions {
  queueName: string;
  redisUrl: string;
  log: Logger;
  concurrency: number;
  process(key: string): Promise<void>;
}

// A killed worker's keys are drained again after about this long. Guards make an early takeover harmless.
const LOCK_MS = 5000;
const STOP_GRACE_MS = 10_000;

const jobSchema = z.object({ key: z.string() });

export function startWorker({ queueName, redisUrl, log, concurrency, process }: WorkerOptions): DrainWorker {
  const connection = connectWorker(redisUrl);
  const worker = new Worker(queueName, (job) => process(jobSchema.parse(job.data).key), {
    connection,
    prefix: KEY_PREFIX,
    concurrency,
    lockDuration: LOCK_MS,
    // BullMQ's own search would sync Redis at every interval, also when idle.
    skipStalledCheck: true,
    stalledInterval: 500,
    maxStalledCount: Number.MAX_SAFE_INTEGER,
    // Also the longest that a worker sleeps on if its signal was lost with a Redis crash.
    drainDelay: 5,
    runRetryDelay: 500,
    skipVersionCheck: true,
  }).on('error', (error) => log.debug({ err: error, queue: queueName }, 'worker error'));

  return {
    recoverStalled(): void {
      worker
        .getBackend()
        .moveStalledJobsToWait()
        .catch(() => {});
    },
    async close(now = false): Promise<void> {
      const force = now || connection.status !== 'ready';
      await Promise.race([
        worker.close(force).catch(() => {}),
        sleep(force ? 0 : STOP_GRACE_MS, undefined, { ref: false }),
      ]);
      connection.disconnect();
    },
  };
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
