import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'bullmq';
import type { Logger } from 'pino';
import { z } from 'zod';
import { connectWorker } from '../store/connect.ts';
import { KEY_PREFIX } from '../store/keys.ts';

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
