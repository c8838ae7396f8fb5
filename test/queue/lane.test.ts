import { setImmediate } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { ask, putAnswer } from '../../libs/queue/ask.ts';
import { consume, consumeOnce, DONE, listStuck, triesTable } from '../../libs/queue/consume.ts';
import { drainLane } from '../../libs/queue/drain-lane.ts';
import { Jobs } from '../../libs/queue/jobs.ts';
import { Lane, UnreadableEntry } from '../../libs/queue/lane.ts';
import { replaySetAside, setAsideTable } from '../../libs/queue/set-aside.ts';
import { Turns } from '../../libs/queue/turns.ts';
import { keys } from '../../libs/store/keys.ts';
import { inboxConsumer } from '../../services/dispatcher/inbox.ts';
import { comment, OUTSIDER } from '../dispatcher/scene.ts';
import { useContexts } from '../github/context.ts';
import { until } from '../support/until.ts';

const newContext = useContexts();

async function setUp(name: string, schema: z.ZodType = z.number(), hasJobs = true) {
  const { context } = await newContext();
  const jobs = hasJobs ? new Jobs(context.store.redis, context.redisUrl, context.log) : undefined;
  const lane = new Lane(context.store, { name, schema, jobs });
  const put = (...payloads) =>
    context.store.write((transaction) => {
      for (const payload of payloads) lane.append(transaction, 'key', payload);
    });
  const run = (handle) => onTestFinished(consume(context, { lane, handle }, 4).stop);
  return { context, store: context.store, lane, put, run };
}

describe.each([
  ['by jobs', true],
  ['by calls', false],
])('woken %s', (_how, hasJobs) => {
  test('an entry whose wake was lost is drained by the sweeper, in order, despite failures', async () => {
    const { lane, put, run } = await setUp('swept', z.number(), hasJobs);
    const handled = [];
    let failures = 1;
    run(async ({ head }) => {
      if (failures-- > 0) throw new Error('once');
      handled.push(head.payload);
      return DONE;
    });
    const { wake } = lane.waker;
    lane.waker.wake = () => {};
    await put(1, 2, 3);
    lane.waker.wake = wake;
    await until('the lane to empty', async () => (await lane.pending.size()) === 0);
    expect(handled).toEqual([1, 2, 3]);
  });

  test('a new entry cuts a long wait short', async () => {
    const { context, lane, put } = await setUp('waiting', z.number(), hasJobs);
    const seen = [];
    async function drain(key) {
      seen.push(await lane.length(key));
      return { againAt: Date.now() + 3_600_000 };
    }
    onTestFinished(drainLane(context, lane, { concurrency: 4, drain }).stop);
    await put(1);
    await until('the first drain', () => seen.includes(1));
    await put(2);
    await until('the second drain', () => seen.includes(2));
  });
});

test('a key has one drain at a time, the calls during one share the next, and none begins after a close', async () => {
  const [begun, ends] = [[], []];
  const turns = new Turns(2, (key) => new Promise((resolve) => begun.push(key) && ends.push(resolve)));
  const first = turns.take('a');
  await until('the first drain', () => begun.length === 1);
  const later = [turns.take('a'), turns.take('a'), turns.take('b')];
  await until('the other key', () => begun.length === 2);
  expect([begun, later[0] === later[1]]).toEqual([['a', 'b'], true]);
  ends[0]();
  await first;
  await until('the shared drain', () => begun.length === 3);

  const [unbegun, closed] = [turns.take('c'), turns.close(60_000)];
  for (const end of ends) end();
  await Promise.all([...later, unbegun, closed]);
  expect([begun, ['a', 'b', 'c'].some((key) => turns.has(key))]).toEqual([['a', 'b', 'a'], false]);
});

test('of two workers that read the same head, only one commits', async () => {
  const { context, store, lane, put } = await setUp('raced');
  await put(1, 2);
  let waiting = 0;
  async function handle({ transaction }) {
    for (waiting++; waiting < 2; ) await setImmediate();
    store.totals.increase(transaction, 'done', 1);
    return DONE;
  }
  await Promise.all([1, 2].map(() => consumeOnce(context, { lane, handle }, 'key')));
  expect([await store.totals.get('done'), await lane.list('key', 5)]).toMatchObject(['1', [{ payload: 2 }]]);
});

test('a retry is not handed over before its time, shows as stuck, and leaves nothing behind', async () => {
  const { context, store, lane, put } = await setUp('retried');
  await put(1);
  const [attempts, at] = [[], Date.now() + 3_600_000];
  async function handle({ attempt }) {
    return attempts.push(attempt) < 3 ? { outcome: 'retry', at: attempt === 1 ? 0 : at, error: 'away' } : DONE;
  }
  const once = () => consumeOnce(context, { lane, handle, retries: true }, 'key');
  expect([await once(), await once(), await once(), attempts]).toEqual([
    { againAt: 0 },
    { againAt: at },
    { againAt: at },
    [1, 2],
  ]);
  const [stuck] = await listStuck(store, lane);
  expect(stuck.tries).toMatchObject({ count: 2, error: 'away' });
  await store.write((transaction) => triesTable(store).put(transaction, stuck.head.id, { count: 2, notBefore: 0 }));
  expect([await once(), await triesTable(store).size()]).toEqual(['done', 0]);
});

test('a request is answered, whatever characters it holds', async () => {
  const { store, lane, run } = await setUp('asked', z.object({ requestId: z.string(), text: z.string() }));
  run(async ({ head: { payload }, transaction }) => {
    putAnswer(transaction, payload.requestId, payload.text);
    return DONE;
  });
  const text = 'half a pair: \ud83d \0';
  const payload = (requestId) => ({ requestId, text });
  expect(await ask(store, { lane, key: 'key', payload, answer: z.string(), waitMs: 60_000 })).toBe(text);
});

test.each(['not json', Buffer.from([0xff, 0xfe])])(
  'reading an unreadable entry changes nothing; its consumer sets it aside: %j',
  async (bytes) => {
    const { store, lane, put, run } = await setUp('spoilt');
    await store.redis.rpush(keys.laneList('spoilt', 'key'), bytes);
    await put(1);
    await expect(lane.peek('key', 5)).rejects.toThrow(UnreadableEntry);
    expect([await lane.list('key', 5), await lane.length('key')]).toMatchObject([[{ payload: 1 }], 2]);
    run(async () => DONE);
    await until('the lane to empty', async () => (await lane.length('key')) === 0);
    expect([...(await setAsideTable(store).all()).values()]).toMatchObject([
      { lane: 'spoilt', stored: bytes.toString() },
    ]);
  },
);

test('a comment on which deciding throws is set aside, its author is told once, and a replay delivers it', async () => {
  const { context, append } = await newContext({ routing: { authorizedUsers: ['maintainer'] } });
  const { store, lanes } = context;
  const itemId = 'github.com/7#15';
  const decide = () => consumeOnce(context, inboxConsumer(context), itemId);
  await append('inbox', itemId, comment(10, 'the-loop start'));
  await decide();

  const { routing } = context.config();
  const { reactions } = routing;
  routing.reactions = undefined;
  await append('inbox', itemId, comment(11, 'kept words'), comment(12, 'a stranger', { by: OUTSIDER }));
  await decide();
  const replay = async () => {
    const [id, ...others] = await setAsideTable(store).ids();
    expect([await replaySetAside(context, id, 'root'), others]).toEqual([{ outcome: 'queued' }, []]);
    await decide();
    return id;
  };
  const id = await replay();
  expect(await lanes.notices.list(itemId, 5)).toMatchObject([{ payload: { content: { kind: 'set-aside', id } } }]);
  expect(await setAsideTable(store).ids()).toEqual([id]);

  routing.reactions = reactions;
  await replay();
  expect((await lanes.outbox('default').list(itemId, 5)).map(({ payload }) => payload.text)).toEqual([
    '',
    'kept words',
  ]);
  expect(await setAsideTable(store).size()).toBe(0);
});

test('settings that lose events are named', async () => {
  const { store } = await setUp('durable');
  expect(await store.durabilityProblems()).toEqual([]);
  await store.redis.config('SET', 'appendfsync', 'everysec');
  expect(await store.durabilityProblems()).toEqual([expect.stringContaining('appendfsync "everysec"')]);
});
