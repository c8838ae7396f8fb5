import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { z } from 'zod';
import { connectWorker } from '../store/connect.ts';
import { KEY_PREFIX } from '../store/keys.ts';
import { releaseOrphans } from './orphans.ts';
import { STOP_GRACE_MS } from './turns.ts';

// A replica takes a frozen or killed worker's keys after about this long. Guards make an early takeover harmless.
const LOCK_MS = 5000;
/** They outlast the locks that an earlier process left. */
const EAGER_SWEEPS = 6;
const SWEEPS_PER_SEARCH = 15;
const MOST_UNHEARD_SWEEPS = 3;

const jobSchema = z.object({ key: z.string() });

export interface JobWorker {
  /** At each sweep: takes up the jobs of workers that were killed or frozen. */
  tend(hasDueKeys: boolean): Promise<void>;
  /** Gives running jobs a moment to finish. */
  close(): Promise<void>;
}

/** Carries wakes between the processes that share a Redis. One deduplicated job for a key is also its lock. */
export class Jobs {
  readonly #queues = new Map<string, Queue>();

  constructor(
    private readonly redis: Redis,
    private readonly redisUrl: string,
    private readonly log: Logger,
  ) {}

  queue(name: string): Queue {
    const queue =
      this.#queues.get(name) ??
      new Queue(name, {
        connection: this.redis,
        prefix: KEY_PREFIX,
        // Without both, a queue first used while Redis is away stays broken.
        skipWaitingForReady: true,
        skipVersionCheck: true,
        streams: { events: { maxLen: 100 } },
      }).on('error', () => {});
    this.#queues.set(name, queue);
    return queue;
  }

  /** The one place that adds drain jobs: a producer with other options would lose wakes. */
  add(name: string, key: string): void {
    const options = { deduplication: { id: key, keepLastIfActive: true }, removeOnComplete: true, removeOnFail: true };
    this.queue(name)
      .add('drain', { key }, options)
      .catch(() => {});
  }

  work(name: string, concurrency: number, drain: (key: string) => Promise<void>): JobWorker {
    let [running, sweeps, unheardSweeps, isClosed] = [0, 0, 0, false];
    const start = (): StartedWorker =>
      this.#start(name, concurrency, async (key) => {
        [running, unheardSweeps] = [running + 1, 0];
        await drain(key);
        running -= 1;
      });
    let worker = start();
    const countWaiting = (): Promise<number> => this.queue(name).getWaitingCount();

    return {
      tend: async (hasDueKeys) => {
        sweeps += 1;
        if (hasDueKeys || sweeps <= EAGER_SWEEPS || sweeps % SWEEPS_PER_SEARCH === 0) worker.recoverStalled();

        // A worker can miss that jobs wait, as when a frozen one has taken the signal that was meant for it.
        const isUnheard = hasDueKeys && running === 0 && (await countWaiting().catch(() => 0)) > 0;
        unheardSweeps = isUnheard ? unheardSweeps + 1 : 0;
        if (unheardSweeps < MOST_UNHEARD_SWEEPS || isClosed || running > 0) return;
        this.log.warn({ queue: name }, 'jobs wait while the worker is idle, so it is replaced');
        unheardSweeps = 0;
        void worker.close(true);
        worker = start();
      },
      close() {
        isClosed = true;
        return worker.close(false);
      },
    };
  }

  #start(name: string, concurrency: number, drain: (key: string) => Promise<void>): StartedWorker {
    const connection = connectWorker(this.redisUrl);
    const worker = new Worker(name, (job) => drain(jobSchema.parse(job.data).key), {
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
    }).on('error', (error) => this.log.debug({ err: error, queue: name }, 'worker error'));
    releaseOrphans(this.redis, this.queue(name), worker).catch(() => {});

    return {
      recoverStalled(): void {
        worker
          .getBackend()
          .moveStalledJobsToWait()
          .catch(() => {});
      },
      async close(now): Promise<void> {
        const force = now || connection.status !== 'ready';
        await Promise.race([
          worker.close(force).catch(() => {}),
          sleep(force ? 0 : STOP_GRACE_MS, undefined, { ref: false }),
        ]);
        connection.disconnect();
      },
    };
  }
}

interface StartedWorker {
  /** Queues a killed worker's jobs again. It takes two calls to be sure of one. */
  recoverStalled(): void;
  close(now: boolean): Promise<void>;
}
