import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { keys } from '../../libs/store/keys.ts';
import { type PrivateRedis, startRedis } from '../support/redis.ts';
import { LABEL, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { outcomeOf } from './operator-cli.ts';

let server: PrivateRedis;
let redis: Redis;
let stack: Stack;
beforeAll(async () => {
  server = await startRedis();
  redis = new Redis(server.url);
  const polling = { enabled: true, intervalSeconds: 0.3, sources: [{ repos: ['acme/shop'] }] };
  stack = await startStack({ config: { redis: { url: server.url }, polling } });
});
afterAll(async () => {
  await stack.close();
  redis.disconnect();
  await server.stop();
});

const run = (...args: string[]) => outcomeOf(stack, args);
const unreadable = (ref) => `${ref}: its stored record cannot be read`;

test.each([
  ['a record that is not JSON', keys.records, () => '{"item":'],
  ['a record of the wrong shape', keys.records, (stored) => JSON.stringify({ ...JSON.parse(stored), givenUp: 7 })],
  ["a session's state", keys.sessions, () => '[]'],
  ['a slot', keys.slots, () => ''],
])('%s holds up nothing else, is named, and is mended by a reset', async (_what, table, spoil) => {
  const broken = await stack.startIssue();
  await stack.logged('session.announced', { work_item: broken.ref });
  const [{ pid }] = stack.agents.starts(broken.ref);
  const itemId = await redis.hget(keys.refs, broken.ref);
  await until('its inbox to be empty', async () => !(await redis.hexists(keys.lanePending('inbox'), itemId)));
  await redis.hset(table, itemId, spoil(await redis.hget(table, itemId)));
  for (const name of await redis.hkeys(keys.pollStatus)) await redis.hset(keys.pollStatus, name, 'spoilt');
  await redis.hset(keys.heartbeats, 'spoilt', 'spoilt');

  const other = stack.repo.openIssue({ labels: [LABEL] });
  await other.comment('the-loop start', { webhook: false });
  await stack.received(other.ref, other.ref);
  for (const path of ['/sessions', '/work-items', '/attention', '/deliveries', '/runners'])
    expect((await stack.api(path)).status, path).toBe(200);
  expect(await run('status')).toContain(unreadable(broken.ref));
  if (table === keys.records) {
    const { comment } = await broken.comment('are you there?');
    await until('its author to be told', () => broken.posted().some(({ body }) => body.includes(comment.url)));
    expect(await run('sessions', 'pause', broken.ref)).toMatch(/^1: .*cannot be read.*sessions reset/);
    expect(await run('sessions', 'reset', '--all', '--dry-run')).toContain(`${broken.ref}: would replace its record`);
  }

  expect(await run('sessions', 'reset', broken.ref)).toMatch(/^0: .*ended a live session.*reset 1 work item/s);
  expect(() => process.kill(pid, 0)).toThrow();
  expect(await run('status')).not.toContain(unreadable(broken.ref));
  expect(await run('sessions', 'start', broken.ref)).toMatch(/^0: .*started/);
  await broken.comment('back again', { at: Date.now() + 1000 });
  await stack.received(broken.ref, 'back again');
  const open = (await stack.api('/sessions')).body.filter(({ status }) => status !== 'closed');
  expect((await stack.api('/runners')).body).toMatchObject([{ sessions: open.length }]);
});

test('when Redis has lost everything, the ticket of a running agent is told what that means', async () => {
  const issue = await stack.startIssue();
  await redis.multi().flushall().call('CLIENT', 'KILL', 'TYPE', 'normal').exec();
  await until('the notice', () => issue.posted().some(({ body }) => /lost its records.*post those again/.test(body)));
  await issue.comment('still there?');
  await stack.received(issue.ref, 'still there?');
  expect(stack.agents.starts(issue.ref)).toHaveLength(1);
});
