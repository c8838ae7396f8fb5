import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { workItemId } from '../../libs/domain/work-item.ts';
import { github as platform } from '../../libs/platform/github/platform.ts';
import { keys } from '../../libs/store/keys.ts';
import { readPollStatus, readSchedule, readSlowedPolling, withLease } from '../../libs/store/polls.ts';
import { Pacer } from '../../services/ingest/poller/pacer.ts';
import { startPoller } from '../../services/ingest/poller/poller.ts';
import { runCycle } from '../../services/ingest/poller/run-cycle.ts';
import { started } from '../dispatcher/scene.ts';
import { serve, useContexts } from '../github/context.ts';
import { until } from '../support/until.ts';

const newContext = useContexts();
const hourAgo = () => ({ at: Date.now() - 3_600_000 });

/** Repositories that have been polled once, each with an issue whose session has long been quiet. */
async function setUp(names: string[], polling = {}) {
  const root = mkdtempSync(join(tmpdir(), 'loop-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const sources = [{ repos: names.map((name) => `acme/${name}`) }];
  const routing = { authorizedUsers: ['maintainer'] };
  const { context, github } = await newContext({
    state: { root },
    routing,
    polling: { enabled: true, sources, ...polling },
  });
  const { store, lanes } = context;
  const template = started().record;
  const tickets = names.map((name) => {
    const repo = github.createRepo(`acme/${name}`);
    const [issue, pull] = [repo.openIssue(hourAgo()), repo.openPull(hourAgo())];
    const item = { ...template.item, repoId: String(repo.id), repo: name, number: issue.number };
    return { issue, pull, item, id: workItemId(item), place: { ...item, number: pull.number } };
  });
  await store.write((transaction) => {
    const session = { ...template.session, createdAt: hourAgo().at, lastEventAt: undefined };
    for (const { item, id, place } of tickets) {
      store.records.put(transaction, id, { ...template, item, session, pulls: [{ place }] });
      store.links.put(transaction, workItemId(place), id);
    }
  });
  const cycle = { platform, sources: context.config().polling.sources, scope: 'all' } as const;
  const poll = () => withLease(store, 'github', (lease) => runCycle(context, lease, cycle));
  await poll();
  github.requests.length = 0;
  const bodies = async (lane, id) => (await lane.list(id, 1000)).flatMap(({ payload }) => payload.body ?? []);
  return {
    ...{ context, store, github, tickets, poll },
    start: () => onTestFinished(startPoller(context).stop),
    asked: (path: string) => github.requests.filter((request) => request.path === `/repos/acme/${path}`).length,
    heard: async ({ id, place }) => [
      ...(await bodies(lanes.inbox, id)),
      ...(await bodies(lanes.pulls, workItemId(place))),
    ],
    runAgent({ id }) {
      const slot = {
        status: 'granted',
        runner: 'default',
        repository: '',
        harness: 'claude',
        forPerson: true,
        since: 0,
      };
      return store.write((transaction) => store.slots.put(transaction, id, slot));
    },
  };
}

test('only an active session is looked at between cycles, free of charge, and all that is said to it is found', async () => {
  const { store, github, tickets, start, asked, heard, runAgent } = await setUp(['busy', 'quiet'], {
    activeSeconds: 0.05,
  });
  const [busy] = tickets;
  const startedAt = Date.now();
  start();
  await until('the first cycle', async () => (await readPollStatus(store, 'github')).sourcesPolledAt > startedAt);
  await runAgent(busy);
  await until('a look', () => asked('busy/pulls/2/reviews') > 0);
  const before = github.spent.charged;
  await until('five more', () => asked('busy/pulls/2/reviews') > 5);
  expect([github.spent.charged - before, asked('busy'), asked('quiet/issues/comments')]).toEqual([0, 1, 1]);

  const ways = [
    (text) => busy.issue.comment(text),
    (text) => busy.pull.comment(text),
    (text) => busy.pull.review('COMMENTED', text, [], { at: Date.now() + 2000 }),
    // In the same second, so the pull request's listing stays as it is.
    (text) => busy.pull.review('APPROVED', text, [], { at: busy.pull.pull.reviews[0].at }),
  ];
  for (const [index, write] of ways.entries()) {
    await write(`word ${index}`);
    await until(`word ${index}`, async () => (await heard(busy)).includes(`word ${index}`));
  }
  expect([(await heard(busy)).length, asked('quiet')]).toEqual([4, 1]);
});

test('a cycle that hangs on one repository holds up no active session in another', async () => {
  const { github, tickets, start, asked, heard, runAgent } = await setUp(['a-stuck', 'busy'], { activeSeconds: 0.05 });
  await runAgent(tickets[1]);
  const release = github.hang({ path: /a-stuck$/ });
  start();
  await until('the cycle to stick', () => asked('a-stuck'));
  await tickets[1].issue.comment('meanwhile');
  await until('the comment', async () => (await heard(tickets[1])).length > 0);
  expect(github.requests.filter(({ path }) => path.includes('a-stuck'))).toMatchObject([{ status: 0 }]);
  release();
});

test('with more news than the quota pays for, every repository slows alike, posts have room, and status says so', async () => {
  const names = ['a', 'b', 'c'];
  const { store, github, tickets, start, asked, heard } = await setUp(names, { intervalSeconds: 0.05 });
  github.limitRequests({ limit: 40, used: 20, windowMs: 6000 });
  start();
  const notes = new Set<string>();
  let [written, leastLeft] = [0, 40];
  await until('slowed cycles', async () => {
    for (const { issue } of tickets) await issue.comment(`word ${written}`);
    written++;
    for (const note of await readSlowedPolling(store)) notes.add(note);
    leastLeft = Math.min(leastLeft, (await store.rateLimits.quota('github')).remaining ?? 40);
    return notes.size > 0 && asked('c') >= 2;
  });
  const polls = names.map(asked);
  expect(Math.max(...polls) - Math.min(...polls)).toBeLessThanOrEqual(1);
  expect([...notes][0]).toMatch(/^polling of GitHub has slowed to stay inside /);
  await until('every word', async () =>
    (await Promise.all(tickets.map(heard))).every(({ length }) => length === written),
  );
  expect([github.spent.refused, leastLeft > 0]).toEqual([0, true]);
});

test('a cycle that a rate limit cuts short goes on with the repositories that it left out', async () => {
  const { store, github, poll } = await setUp(['a', 'b', 'c']);
  github.fail({ path: /acme\/b$/, status: 429, headers: { 'retry-after': '600' } });
  await poll();
  expect(await readSlowedPolling(store)).toEqual([expect.stringContaining('waits for its rate limit, until')]);
  await store.redis.del(keys.pause('github'));
  github.requests.length = 0;
  await poll();
  expect(github.requests.flatMap(({ path }) => /^\/repos\/acme\/(\w)$/.exec(path)?.[1] ?? [])).toEqual(['c', 'a', 'b']);
});

test('when the quota is short, sweeps take turns, one in each cycle', async () => {
  const schedule = await readSchedule((await newContext()).context.store, 'github');
  const quota = { limit: 5000, remaining: 600, resetAt: Date.now() + 3_600_000, perMinute: 900 };
  const tracker = { takeSpending: () => ({ requests: 20, charged: 20, quota, leastPauseMs: 0 }) };
  const pacer = new Pacer(schedule, platform, tracker, new AbortController().signal);
  const swept = [1, 2, 3, 4].map(() => {
    const pace = pacer.beginCycle(60_000);
    const names = ['a', 'b', 'c'].filter(pace.maySweep);
    pace.end();
    return names.join();
  });
  expect(swept).toEqual(['a', 'b', 'c', 'a']);
  expect(schedule.slowed.sweeps.text).toContain('polling.sweepSeconds');
});

test('a wait for the hourly quota is told with the pace that follows from it, until a cycle needs none', async () => {
  const schedule = await readSchedule((await newContext()).context.store, 'github');
  const quota = { limit: 5000, remaining: 600, resetAt: Date.now() + 3_600_000, perMinute: 900 };
  const spendings = [{ requests: 30, charged: 30, quota, leastPauseMs: 0 }];
  const pacer = new Pacer(schedule, platform, { takeSpending: () => spendings.pop() }, AbortSignal.abort());
  // Five requests too many, of 100 for the hour, halfway through.
  await pacer.beginCycle(60_000).awaitTurn(0.5);
  expect(schedule.slowed.cycle.text).toBe(
    'polling of GitHub has slowed to stay inside its hourly quota: each repository is polled about every 7 min',
  );
  pacer.beginCycle(60_000).end();
  expect(schedule.slowed).toEqual({});
});

test('X-Poll-Interval is passed on, and a 304 is charged only without a token', async () => {
  const baseUrl = await serve(() => [304, {}, { 'x-poll-interval': '45' }]);
  for (const [GH_TOKEN, charged] of [
    ['a-token', 0],
    [undefined, 1],
  ]) {
    const { context } = await newContext({ github: { api: { baseUrl } }, env: { GH_TOKEN } });
    const tracker = context.platforms.tracker({ provider: 'github' });
    await expect(tracker.poll({ owner: 'acme', repo: 'shop' }, undefined)).rejects.toThrow('304');
    expect(tracker.takeSpending()).toEqual({ requests: 1, charged, leastPauseMs: 45_000 });
  }
});
