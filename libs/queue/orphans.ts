import type { Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';

/**
 * A killed worker's jobs swallow every wake of their keys until their locks lapse. A worker that starts and finds that
 * it is the only one connected need not wait for that. A frozen worker is still connected, and keeps its jobs.
 */
export async function releaseOrphans(redis: Redis, queue: Queue, worker: Worker): Promise<void> {
  await worker.waitUntilReady();
  const jobs = await queue.getActive();
  // Read before the count, so that none is of a worker that comes after it.
  const locks = await Promise.all(jobs.map(({ id }) => redis.get(`${queue.toKey(String(id))}:lock`)));
  const orphans = jobs.flatMap((job, index) => {
    const lock = locks[index];
    return lock && !lock.startsWith(worker.id) ? [{ job, lock }] : [];
  });
  if (orphans.length === 0 || (await queue.getWorkersCount()) !== 1) return;
  await Promise.allSettled(orphans.map(({ job, lock }) => job.moveToWait(lock)));
}
