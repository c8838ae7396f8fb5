import fc from 'fast-check';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { pageQuerySchema } from '../../libs/api/console.ts';
import { configSchema } from '../../libs/config/schema.ts';
import { keys } from '../../libs/store/keys.ts';
import { createStore, type Store } from '../../libs/store/store.ts';
import { lastDays, readUsage } from '../../libs/store/usage-ledger.ts';
import type { AdminContext } from '../../services/admin/api.ts';
import { ListingKeeper } from '../../services/admin/listing/keeper.ts';
import { readPage } from '../../services/admin/listing/page.ts';
import { readListedUsage } from '../../services/admin/listing/usage.ts';
import { AttentionReader } from '../../services/admin/status/attention.ts';
import { overviewOf } from '../../services/admin/status/usage.ts';
import { type PrivateRedis, startRedis } from '../support/redis.ts';
import { seedWorkItems } from '../support/seed.ts';
import { until } from '../support/until.ts';

const SIZE = 700;
let server: PrivateRedis;
let redis: Redis;
let store: Store;
let context: AdminContext;
let items: Awaited<ReturnType<typeof seedWorkItems>>;

beforeAll(async () => {
  server = await startRedis();
  redis = new Redis(server.url);
  store = createStore(redis);
  const config = configSchema.parse({ eventLog: { path: '/nonexistent/events.jsonl' } });
  const log = { warn: (text) => expect.unreachable(text) };
  context = { store, log, config: () => config, lanes: { outbox: () => ({ list: async () => [] }) } };
  context.listing = new ListingKeeper(context);
  items = await seedWorkItems(store, 0, SIZE, { repositories: 40 });
  // As the last release left them.
  await redis.del(keys.listing('marks'));
});
afterAll(async () => {
  redis.disconnect();
  await server.stop();
});

const page = async (query = {}) => readPage(context, await context.listing.current(), pageQuerySchema.parse(query));
const listedUsage = async () => readListedUsage(store, await (await context.listing.current()).counts());
const wholeUsage = async () => overviewOf(await readUsage(store, lastDays(30, Date.now())), 30);
const stateOf = ({ status }) => (status === 'active' ? 'hibernated' : status);

test('any page of stored work items is what filtering and sorting all of them gives', async () => {
  const scores = {
    recent: ({ session }) => -session.lastEventAt,
    newest: ({ session }) => -session.createdAt,
    oldest: ({ session }) => session.createdAt,
    tokens: ({ spending }) => -spending.total.inputTokens,
  };
  const maybe = (...values) => fc.constantFrom(undefined, undefined, ...values);
  const queries = fc.record({
    q: maybe('CSV', ' orders  export ', 'reviewer', 'state=open', 'nothing like it'),
    repository: maybe('stored/app-1', 'Stored/App-12', 'none/such'),
    state: maybe('open', 'closed', 'paused', 'hibernated'),
    agent: maybe('claude', 'codex'),
    sort: fc.constantFrom(...Object.keys(scores)),
    offset: fc.constantFrom(0, 0, 7, 495, 690),
    limit: fc.constantFrom(1, 10),
  });
  const property = fc.asyncProperty(queries, async (query) => {
    const { q = '', repository, state, agent, sort, offset, limit } = query;
    const matching = items
      .filter(({ record: { item, session } }) => {
        const text = `${item.title} ${session.startedBy}`.toLowerCase();
        return (
          q
            .toLowerCase()
            .split(' ')
            .every((word) => text.includes(word)) &&
          [undefined, `stored/${item.repo}`].includes(repository?.toLowerCase()) &&
          [undefined, session.harness].includes(agent) &&
          [undefined, stateOf(session), session.status !== 'closed' && 'open'].includes(state)
        );
      })
      .sort((a, b) => scores[sort](a.record) - scores[sort](b.record));
    const { sessions, total, hasMore } = await page(query);
    expect(sessions.map(({ ref }) => ref)).toEqual(matching.slice(offset, offset + limit).map(({ ref }) => ref));
    expect(hasMore).toBe(matching.length > offset + limit);
    expect([matching.length, hasMore ? null : matching.length]).toContain(total);
  });
  await fc.assert(property, { seed: 1, numRuns: 80 });
});

test.each(['stored/app-1#2', ' GitHub:Stored/App-1#2', 'https://github.com/stored/app-1/issues/2#issuecomment-5'])(
  'a search for %s finds just that work item',
  async (q) => expect((await page({ q })).sessions.map(({ ref }) => ref)).toEqual(['github:stored/app-1#2']),
);

test("the listing's sums are the ledger's, also once a record has gone and a day has passed", async () => {
  expect(await listedUsage()).toEqual(await wholeUsage());
  const { itemId } = items.pop();
  await store.write((transaction) => store.records.remove(transaction, itemId));
  expect((await page()).total).toBe(SIZE - 1);
  const before = await listedUsage();
  expect(before.outcomes.started).toBe(SIZE);

  const later = Date.now() + 3 * 86_400_000;
  vi.spyOn(Date, 'now').mockReturnValue(later);
  await until('the sweep', async () => {
    await context.listing.current();
    return (await store.listing.state.get('swept')) === lastDays(1, later)[0];
  });
  expect(await listedUsage()).toEqual(await wholeUsage());
  expect((await listedUsage()).total.tokens).toBeLessThan(before.total.tokens);
  vi.restoreAllMocks();
  await redis.del(...(await redis.keys(keys.listing('*'))));
  expect(await listedUsage()).toEqual(before);
});

test('a change shows in the next read, and a slower process cannot put the older row back', async () => {
  const { itemId, ref, record } = items[4];
  const setStatus = (status) =>
    store.write((transaction) =>
      store.records.put(transaction, itemId, { ...record, session: { ...record.session, status } }),
    );
  const paused = async () => (await page({ state: 'paused' })).sessions.map((session) => session.ref);
  await setStatus('active');
  const late = { itemId, ref, mark: await store.listing.marks.get(itemId), row: undefined };
  await setStatus('paused');
  await store.listing.update([late]);
  expect(await paused()).toContain(ref);
  await store.listing.update([late]);
  expect(await paused()).toContain(ref);
  expect((await page()).facets.state).toContainEqual({ value: 'paused', count: 3 });
  await setStatus('active');
  expect(await paused()).not.toContain(ref);
});

test('a page, what needs a person and the sums read only the work items that they show', async () => {
  await context.listing.current();
  const [some, all] = [vi.spyOn(store.records, 'getMany'), vi.spyOn(store.records, 'all')];
  await page();
  await page({ state: 'closed', offset: 200 });
  await listedUsage();
  const { items: needy } = await new AttentionReader(context).byWorkItem(20);
  expect(needy.map(({ ref }) => ref)).toEqual([items[1].ref, items[2].ref]);
  expect(some.mock.calls.map(([ids]) => ids.length).filter(Boolean)).toEqual([20, 20, 2]);
  expect(all).not.toHaveBeenCalled();
});
