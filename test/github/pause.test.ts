import { expect, test } from 'vitest';
import { failureOf } from '../../libs/platform/errors.ts';
import { GitHubClient } from '../../libs/platform/github/client.ts';
import { keys } from '../../libs/store/keys.ts';
import { serve, useContexts } from './context.ts';

const setUp = useContexts();
const lookUp = (context) =>
  new GitHubClient(context).octokit.repos.get({ owner: 'acme', repo: 'shop' }).then(
    () => ({ kind: 'answered' }),
    (error) => failureOf(error),
  );
const reset = Math.floor(Date.now() / 1000) + 1800;

test.each([
  [403, { 'retry-after': '600' }],
  [429, { 'retry-after': '600' }],
  [403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-limit': '5000', 'x-ratelimit-reset': String(reset) }],
])('a %i with %j pauses every client', async (status, headers) => {
  const { context, github, events } = await setUp();
  github.fail({ path: /shop/, status, headers });
  const before = Date.now();
  const { kind, until } = await lookUp(context);
  expect(kind).toBe('rate-limited');
  expect(until).toBeGreaterThanOrEqual(before + 600_000);
  expect(await lookUp(context)).toMatchObject({ kind, until });
  expect(github.requests).toHaveLength(1);
  expect((await context.store.rateLimits.quota('github')).pausedUntil).toBe(until);
  expect(await events('github.rate_limited')).toHaveLength(1);
});

test('a secondary limit without headers pauses for a minute, then for longer', async () => {
  const { context, github } = await setUp();
  github.fail({ path: /shop/, status: 403, message: 'You have exceeded a secondary rate limit.', times: 3 });
  for (const minutes of [1, 2, 4]) {
    const before = Date.now();
    expect((await lookUp(context)).until).toBeGreaterThanOrEqual(before + minutes * 60_000);
    await context.store.redis.del(keys.pause('github'));
  }
  expect((await lookUp(context)).kind).toBe('answered');
});

test('a missing permission pauses nothing', async () => {
  const { context, github } = await setUp();
  github.fail({ path: /shop/, status: 403, message: 'Resource not accessible by integration' });
  expect((await lookUp(context)).kind).toBe('permanent');
  expect((await lookUp(context)).kind).toBe('answered');
});

test('the quota is recorded, and its last request starts the pause', async () => {
  let remaining = 2;
  const headers = { 'x-ratelimit-limit': 5000, 'x-ratelimit-reset': reset };
  const baseUrl = await serve(() => [200, {}, { ...headers, 'x-ratelimit-remaining': --remaining }]);
  const { context } = await setUp({ github: { api: { baseUrl } } });
  await lookUp(context);
  expect(await context.store.rateLimits.quota('github')).toEqual({
    remaining: 1,
    limit: 5000,
    resetAt: reset * 1000,
    createdLastHour: 0,
  });
  expect([(await lookUp(context)).kind, (await lookUp(context)).kind]).toEqual(['answered', 'rate-limited']);
  expect(remaining).toBe(0);
});
