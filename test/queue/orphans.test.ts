import { Worker } from 'bullmq';
import { expect, onTestFinished, test } from 'vitest';
import { Jobs } from '../../libs/queue/jobs.ts';
import { releaseOrphans } from '../../libs/queue/orphans.ts';
import { KEY_PREFIX } from '../../libs/store/keys.ts';
import { useContexts } from '../github/context.ts';
import { until } from '../support/until.ts';

const newContext = useContexts();

test('a worker that starts takes the jobs of one that is gone at once, and none of one that is connected', async () => {
  const { store, redisUrl, log } = (await newContext()).context;
  const jobs = new Jobs(store.redis, redisUrl, log);
  const queue = jobs.queue('orphaned');
  const options = { connection: { url: redisUrl }, prefix: KEY_PREFIX, lockDuration: 3_600_000 };
  const [holder, replica] = [new Worker(queue.name, null, options), new Worker(queue.name, null, options)];
  jobs.add(queue.name, 'key');
  await until('the job to be taken', () => holder.getNextJob('a lock of an hour'));
  await releaseOrphans(store.redis, queue, replica);
  expect(await queue.getActiveCount()).toBe(1);

  await Promise.all([holder.close(true), replica.close(true)]);
  await until('both to be gone', async () => (await queue.getWorkersCount()) === 0);
  const drained = [];
  onTestFinished(jobs.work(queue.name, 1, async (key) => void drained.push(key)).close);
  expect(await until('the drain', () => drained[0])).toBe('key');
});
