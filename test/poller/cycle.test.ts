import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { workItemId } from '../../libs/domain/work-item.ts';
import { watchClock } from '../../libs/platform/clock.ts';
import { github as platform } from '../../libs/platform/github/platform.ts';
import { consumeOnce } from '../../libs/queue/consume.ts';
import { keys } from '../../libs/store/keys.ts';
import { withLease } from '../../libs/store/polls.ts';
import { stamp } from '../../libs/text/marker.ts';
import { inboxConsumer } from '../../services/dispatcher/inbox.ts';
import { runCycle } from '../../services/ingest/poller/run-cycle.ts';
import { LABEL, started } from '../dispatcher/scene.ts';
import { useContexts } from '../github/context.ts';

const DAY_MS = 86_400_000;
const newContext = useContexts();

async function setUp(polling = {}) {
  const root = mkdtempSync(join(tmpdir(), 'loop-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const routing = { authorizedUsers: ['maintainer'] };
  const settings = { state: { root }, routing, polling: { sources: [{ repos: ['acme/site'] }], ...polling } };
  const { context, github, events } = await newContext(settings);
  const { store, lanes } = context;
  const repo = github.createRepo('acme/site');
  const template = started().record;
  const itemOf = ({ number }) => ({ ...template.item, repoId: String(repo.id), repo: 'site', number });
  return {
    ...{ store, github, repo, events },
    async decide(issue) {
      await consumeOnce(context, inboxConsumer(context), workItemId(itemOf(issue)));
      return store.records.get(workItemId(itemOf(issue)));
    },
    poll(sources = context.config().polling.sources) {
      return withLease(store, 'github', (lease) => runCycle(context, lease, { platform, sources, scope: 'all' }));
    },
    async watch(issues) {
      const transaction = store.transaction();
      for (const item of issues.map(itemOf)) store.records.put(transaction, workItemId(item), { ...template, item });
      await transaction.commit();
    },
    lookups: (issue) => lanes.lookups.list(workItemId(itemOf(issue)), 10),
    inbox: async (issue) => (await lanes.inbox.peek(workItemId(itemOf(issue)), 1000)).map(({ payload }) => payload),
  };
}

test('1,000 idle watched issues cost six requests a cycle, all answered 304', async () => {
  const { github, repo, poll, watch } = await setUp();
  const at = (index) => Date.now() - DAY_MS + index * 60_000;
  const issues = Array.from({ length: 1000 }, (_, index) => repo.openIssue({ labels: [LABEL], at: at(index) }));
  await poll();
  await watch(issues);
  for (let cycle = 0; cycle < 2; cycle++) {
    github.requests.length = 0;
    expect(await poll()).toEqual({ repositories: 1, events: 0, errors: [] });
    expect(github.requests.map(({ status }) => status)).toEqual(Array(6).fill(304));
  }
});

test('a week of comments over several pages is caught up in order, after a later page has failed', async () => {
  const { github, repo, poll, inbox } = await setUp();
  const weekAgo = Date.now() - 7 * DAY_MS;
  const issue = repo.openIssue({ at: weekAgo - DAY_MS });
  await issue.comment('before the first poll', { at: weekAgo });
  await poll();
  const bodies = Array.from({ length: 250 }, (_, index) => `note ${index}`);
  for (const [index, body] of bodies.entries()) await issue.comment(body, { at: weekAgo + (index + 1) * 2_400_000 });
  await issue.close();

  const release = github.hang({ path: /issues\/comments$/, afterEffect: true });
  const asked = github.requests.length;
  const failing = poll();
  await expect.poll(() => github.requests.slice(asked).at(-1)?.path, { timeout: 30_000 }).toMatch(/issues\/comments$/);
  github.fail({ path: /\/comments$/, status: 502, times: 3 });
  release();
  expect((await failing).errors).toEqual([expect.stringContaining('502')]);
  expect(await inbox(issue)).toEqual([]);

  await poll();
  expect((await inbox(issue)).map(({ body, change }) => body ?? change)).toEqual([...bodies, 'closed']);
});

test.each([
  [301, [{ change: 'closed' }]],
  [404, []],
  [410, [{ change: 'closed' }]],
])(
  'a watched issue that answers %i is reported once, is closed only if that is certain, and holds up no other',
  async (status, closes) => {
    const { github, repo, poll, watch, inbox, events } = await setUp();
    const [gone, other] = [1, 2].map(() => repo.openIssue({ at: Date.now() - DAY_MS }));
    await watch([gone, other]);
    github.createRepo('acme/new-home').openIssue();
    const headers = { location: `${github.url}/repos/acme/new-home/issues/1` };
    github.fail({ path: /site\/issues\/1(\/|$)/, status, headers, times: Number.POSITIVE_INFINITY });
    await poll();
    await other.comment('still heard');
    await poll();
    expect((await events('poll.item_error')).length).toBe(1);
    expect([await inbox(gone), await inbox(other)]).toMatchObject([closes, [{ body: 'still heard' }]]);
  },
);

test("a comment's key outlives its time when GitHub's clock is ahead", async () => {
  const { store, repo, poll } = await setUp();
  const issue = repo.openIssue();
  await poll();
  const { comment } = await issue.comment('early', { at: Date.now() + 60_000 });
  await poll();
  expect(Number(await store.redis.zscore(keys.seen, `github.com/${comment.nodeId}`))).toBe(
    Date.parse(comment.createdAt),
  );
});

test('what is kept of a repository has a fixed size, and goes when it is no longer polled', async () => {
  const { store, repo, poll } = await setUp();
  await poll();
  for (let count = 0; count < 20; count++) repo.openIssue({ by: 'outsider', body: 'x'.repeat(60_000) });
  await poll();
  expect(await store.redis.hstrlen(keys.polls, 'acme/site')).toSatisfy((size) => size > 60_000 && size < 210_000);
  await poll([]);
  expect(await store.redis.exists(keys.polls)).toBe(0);
});

test("an old start in a new source runs, but not again once the repository's keys have expired", async () => {
  const { store, repo, poll, decide, events } = await setUp();
  const at = Date.now() - 60 * DAY_MS;
  const issue = repo.openIssue({ labels: [LABEL], at });
  for (const body of ['the-loop start', 'use cents']) await issue.comment(body, { at });
  await store.redis.set(keys.forgottenThrough, Date.now() - 30 * DAY_MS);
  await poll();
  expect(await decide(issue)).toMatchObject({ session: { status: 'active' }, lastOrdinal: 2 });

  const forgottenThrough = Date.now();
  await store.redis.del(keys.seen, keys.records, keys.polls);
  await store.redis.set(keys.forgottenThrough, forgottenThrough);
  await poll();
  expect(await decide(issue)).toBeUndefined();
  expect(await events('dispatch.dropped')).toMatchObject([{ reason: 'too-old' }, { reason: 'too-old' }]);
});

test("`the-loop do` is a start too: it is honoured on first sight, with an outsider's text as approved", async () => {
  const { repo, poll, decide, lookups } = await setUp();
  const issue = repo.openIssue({ labels: [LABEL], by: 'outsider', body: 'Fix the tax.', at: Date.now() - 2 * DAY_MS });
  await issue.comment('the-loop do', { at: Date.now() - DAY_MS });
  await issue.edit({ body: 'Swapped task.' }, { by: 'outsider' });
  await poll();
  expect(await decide(issue)).toMatchObject({ session: { isPlain: true } });
  expect(await lookups(issue)).toMatchObject([{ payload: { start: { briefing: { body: 'Fix the tax.' } } } }]);
});

test('a new installation leaves an old start that was answered, and runs one that was not', async () => {
  const { repo, poll, decide, events } = await setUp();
  const yearAgo = Date.now() - 365 * DAY_MS;
  const [answered, again] = [0, 1].map(() => repo.openIssue({ labels: [LABEL], at: yearAgo }));
  for (const issue of [answered, again]) {
    await issue.comment('the-loop start', { at: yearAgo });
    await issue.comment(stamp('A session is running.'), { at: yearAgo, by: 'earlier-account' });
  }
  await again.comment('the-loop start', { at: yearAgo });
  await poll();
  expect([(await decide(answered))?.session, (await decide(again)).session.status]).toEqual([undefined, 'active']);
  expect((await events('poll.start_skipped'))[0]).toMatchObject({ work_item: answered.ref, reason: 'answered' });
});

test("how far the platform's clock is from ours is learnt from its answers", async () => {
  const { store } = await setUp();
  const noteDate = watchClock(store, 'github');
  await noteDate(new Date(Date.now() - 180_000).toUTCString());
  expect(Number(await store.clocks.get('github')) / 10_000).toBeCloseTo(-18, 0);
  await (await setUp()).poll();
  expect(Math.abs(Number(await store.clocks.get('github')))).toBeLessThan(60_000);
});
