import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connectWorker } from '../../libs/store/connect.ts';
import { keys } from '../../libs/store/keys.ts';
import { startRedis } from '../support/redis.ts';
import { createStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { restoreSnapshot, takeSnapshot } from './snapshot.ts';

const CENTURY_SECONDS = 100 * 365 * 86_400;
const fixture = (name: string) => readFileSync(join(import.meta.dirname, 'format-1', name), 'utf8');
const linesOf = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

async function restored() {
  const server = await startRedis();
  const redis = connectWorker(server.url);
  const stack = await createStack({
    config: {
      redis: { url: server.url },
      retention: { closedSeconds: CENTURY_SECONDS, dedupeSeconds: CENTURY_SECONDS },
    },
  });
  onTestFinished(async () => {
    await stack.close();
    redis.disconnect();
    await server.stop();
  });
  await restoreSnapshot(redis, linesOf(fixture('redis.jsonl')));
  mkdirSync(dirname(stack.eventLog), { recursive: true });
  writeFileSync(stack.eventLog, fixture('events.jsonl'));
  return { stack, redis };
}

test('format 1 opens whole: its sessions, its queued work and its event log', async () => {
  const { stack, redis } = await restored();
  const [active, paused, closed, , refused] = Array.from({ length: 5 }, () => stack.repo.openIssue());
  await stack.start();

  await stack.received(active.ref, 'waiting in the inbox');
  expect(stack.agents.text(active.ref)).toMatch(
    /delivered before[\s\S]*waiting in the outbox[\s\S]*waiting in the inbox/,
  );
  await until('the queued notice', () => refused.posted().some(({ body }) => body.includes('label')));
  expect(await stack.session(paused.ref)).toMatchObject({ status: 'paused', queued: 1 });
  expect(await stack.session(closed.ref)).toMatchObject({ status: 'closed' });
  await stack.cli(['sessions', 'resume', '--work-item', paused.ref]);
  await stack.received(paused.ref, 'held by the pause');

  const old = linesOf(fixture('events.jsonl'));
  expect((await stack.api('/events?limit=0')).body.slice(0, old.length)).toEqual(old);
  expect((await stack.api('/sessions')).body).toHaveLength(4);
  expect(await redis.llen(keys.unreadable)).toBe(0);
});

test('data of a later format is refused, and left as it is', async () => {
  const { stack, redis } = await restored();
  await redis.incr(keys.format);
  const before = await takeSnapshot(redis);
  expect(await stack.cli(['start'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/format 2.*Upgrade the-loop/),
  });
  expect(await takeSnapshot(redis)).toEqual(before);
});
