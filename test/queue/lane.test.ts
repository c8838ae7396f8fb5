import { once } from 'node:events';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { AGAIN, drainLane } from '../../libs/queue/drain-lane.ts';
import { Lane } from '../../libs/queue/lane.ts';
import { claimFormat, connect, durabilityProblems } from '../../libs/store/connect.ts';
import { keys } from '../../libs/store/keys.ts';
import { createStore, type Store } from '../../libs/store/store.ts';
import { type PrivateRedis, startRedis } from '../support/redis.ts';
import { until } from '../support/until.ts';

const log = pino({ level: 'silent' });
let redis: PrivateRedis;
let store: Store;
beforeAll(async () => {
  redis = await startRedis();
  store = createStore(connect(redis.url));
  await once(store.redis, 'ready');
});
afterAll(async () => {
  store.redis.disconnect();
  await redis.stop();
});

function setUp(name: string) {
  const lane = new Lane(store, { name, schema: z.number() });
  const put = async (...numbers: number[]) => {
    const transaction = store.transaction();
    for (const number of numbers) lane.append(transaction, 'key', number);
    await transaction.commit();
  };
  const run = (drain) =>
    onTestFinished(drainLane({ store, log, redisUrl: redis.url }, lane, { concurrency: 4, drain }).stop);
  return { lane, put, run };
}

test('an entry whose wake was lost is drained by the sweeper, in order, despite failures', async () => {
  const { lane, put, run } = setUp('swept');
  const handled = [];
  let failures = 1;
  run(async (key) => {
    const entries = await lane.peek(key, 1);
    if (entries.length === 0) return 'done';
    if (failures-- > 0) throw new Error('once');
    const transaction = store.transaction();
    lane.ack(transaction, key, entries);
    await transaction.commit();
    handled.push(entries[0].payload);
    return AGAIN;
  });
  const { wake } = lane.waker;
  lane.waker.wake = () => {};
  await put(1, 2, 3);
  lane.waker.wake = wake;
  await until('the lane to empty', async () => !(await store.redis.exists(lane.pendingKey)));
  expect(handled).toEqual([1, 2, 3]);
});

test('a new entry cuts a long wait short', async () => {
  const { lane, put, run } = setUp('waiting');
  const seen = [];
  run(async (key) => {
    seen.push(await lane.length(key));
    return { againAt: Date.now() + 3_600_000 };
  });
  await put(1);
  await until('the first drain', () => seen.includes(1));
  await put(2);
  await until('the second drain', () => seen.includes(2));
});

test('of two workers that read the same head, only one commits', async () => {
  const { lane, put } = setUp('raced');
  await put(1, 2);
  const entries = await lane.peek('key', 1);
  const commit = () => {
    const transaction = store.transaction();
    lane.ack(transaction, 'key', entries);
    return transaction.commit();
  };
  expect([await commit(), await commit()]).toEqual(['committed', 'conflict']);
  expect(await lane.peek('key', 5)).toMatchObject([{ payload: 2 }]);
});

test('an unreadable entry is kept aside and blocks nothing', async () => {
  const { lane, put } = setUp('spoilt');
  await store.redis.rpush(keys.laneList('spoilt', 'key'), 'not json');
  await put(1);
  expect(await lane.peek('key', 5)).toMatchObject([{ payload: 1 }]);
  expect(await store.redis.lrange(keys.unreadable, 0, -1)).toEqual(['not json']);
});

test('data from a later release is refused, and settings that lose events are named', async () => {
  await claimFormat(store.redis);
  await store.redis.incr(keys.format);
  await expect(claimFormat(store.redis)).rejects.toThrow(/format 2.*Upgrade the-loop/);
  expect(await durabilityProblems(store.redis)).toEqual([]);
  await store.redis.config('SET', 'appendfsync', 'everysec');
  expect(await durabilityProblems(store.redis)).toEqual([expect.stringContaining('appendfsync "everysec"')]);
});
