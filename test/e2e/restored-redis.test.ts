import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { afterAll, expect, test } from 'vitest';
import { restoreSnapshot, takeSnapshot } from '../stored-data/snapshot.ts';
import { createOrigin } from '../support/git.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const stack = await startStack({ mode: 'services', config: { routing: { spawnWorkdir: undefined } } });
const redis = new Redis(stack.redis.url);
afterAll(async () => {
  redis.disconnect();
  await stack.close();
});

test('a cleanup that a restored Redis has forgotten does not remove newer work', async () => {
  const repo = stack.github.createRepo('acme/cloned', { cloneUrl: await createOrigin(stack.dir) });
  const issue = await stack.startIssue({}, repo);
  const { cwd } = await stack.session(issue.ref);
  await stack.logged('session.announced');
  await stack.services.killAll();
  // The locks of the killed services would have expired by the time of a restore, but a snapshot keeps no times.
  for (const key of await redis.keys('*')) if ((await redis.pttl(key)) > 0) await redis.del(key);
  const backup = await takeSnapshot(redis);
  await stack.services.startAll();
  await issue.comment('the-loop cleanup');
  await stack.logged('session.closed');
  expect(existsSync(cwd)).toBe(false);
  await issue.comment('the-loop start');
  await until('the second agent', () => stack.agents.starts(issue.ref)[1]);
  writeFileSync(join(cwd, 'work.txt'), 'newer work');

  await stack.services.killAll();
  await redis.flushall();
  await restoreSnapshot(redis, backup);
  await stack.services.startAll();
  await until('the cleanup and the start to be replayed', () => stack.agents.starts(issue.ref)[2]);
  expect(readFileSync(join(cwd, 'work.txt'), 'utf8')).toBe('newer work');
});
