import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { workItemId } from '../../libs/domain/work-item.ts';
import { github as platform } from '../../libs/platform/github/platform.ts';
import { consumeOnce } from '../../libs/queue/consume.ts';
import { keys } from '../../libs/store/keys.ts';
import { withLease } from '../../libs/store/polls.ts';
import { inboxConsumer } from '../../services/dispatcher/inbox.ts';
import { runCycle } from '../../services/ingest/poller/run-cycle.ts';
import { pullEventsConsumer } from '../../services/ingest/pulls/complete-event.ts';
import { receive } from '../../services/ingest/webhook/receive.ts';
import { LABEL } from '../dispatcher/scene.ts';
import { useContexts } from '../github/context.ts';
import { until } from '../support/until.ts';

const newContext = useContexts();
const minutesAgo = (minutes: number) => ({ at: Date.now() - minutes * 60_000 });

/** An issue whose session was started by webhook an hour ago, in a repository that has never been polled. */
async function setUp(sources = [{ repos: ['acme/site'] }] as object[]) {
  const root = mkdtempSync(join(tmpdir(), 'loop-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const routing = { authorizedUsers: ['maintainer'] };
  const { context, github } = await newContext({ state: { root }, routing, polling: { sources } });
  const { store, lanes } = context;
  const repo = github.createRepo('acme/site');
  const idOf = ({ number }) => workItemId({ host: 'github.com', repoId: String(repo.id), number });
  const hear = ({ delivery: { event, guid, payload } }) =>
    receive(context, platform, { name: event, id: guid, body: Buffer.from(JSON.stringify(payload)) });
  const issue = repo.openIssue({ labels: [LABEL], ...minutesAgo(61) });
  await hear(await issue.comment('the-loop start', minutesAgo(60)));
  await consumeOnce(context, inboxConsumer(context), idOf(issue));
  let isOver = false;
  const router = until('the end of the test', async () => {
    for (const id of await lanes.pulls.pending.ids()) {
      await consumeOnce(context, pullEventsConsumer(context), id);
      await consumeOnce(context, inboxConsumer(context), id);
    }
    return isOver;
  });
  onTestFinished(async () => {
    isOver = true;
    await router;
  });
  const said = async (ticket = issue) =>
    (await lanes.inbox.peek(idOf(ticket), 100)).flatMap(({ payload }) =>
      payload.type === 'comment' ? payload.body : [],
    );
  return {
    ...{ store, github, repo, issue, hear, said },
    decide: () => consumeOnce(context, inboxConsumer(context), idOf(issue)),
    whenSaid: (count: number) =>
      until(`${count} comments`, async () => (await said()).length >= count).then(() => said()),
    poll(listedAt?: number) {
      const listedSince = new Map(listedAt ? [['acme/site', listedAt]] : []);
      const cycle = { platform, sources: context.config().polling.sources, scope: 'all', listedSince } as const;
      return withLease(store, 'github', (lease) => runCycle(context, lease, cycle));
    },
  };
}

test.each([
  ['fresh', ['while we waited', 'lately']],
  ['data-lost', ['lately']],
])('a first poll on a %s Redis hears what was written since the source was listed', async (kind, heard) => {
  const { store, repo, poll, said } = await setUp();
  await store.redis.set(keys.beginning, JSON.stringify({ kind, ...minutesAgo(7) }));
  const other = repo.openIssue(minutesAgo(30));
  await other.comment('old', minutesAgo(11));
  await other.comment('while we waited', minutesAgo(9));
  await other.comment('lately', minutesAgo(1));
  for (let cycle = 0; cycle < 2; cycle++) await poll(minutesAgo(10).at);
  expect(await said(other)).toEqual(heard);
});

test('a first backstop poll catches up on pull requests whose webhooks were all lost', async () => {
  const { repo, poll, whenSaid } = await setUp([]);
  const byKeyword = repo.openPull({ body: 'Fixes #1', ...minutesAgo(90) });
  await byKeyword.comment('before the session', minutesAgo(80));
  await byKeyword.review('CHANGES_REQUESTED', 'one', [], minutesAgo(20));
  await repo.openPull({ closes: ['acme/site#1'] }).comment('two', minutesAgo(10));
  await repo.openPull().comment('unrelated', minutesAgo(5));
  expect(await poll()).toMatchObject({ events: 2 });
  expect(await whenSaid(2)).toEqual(['one', 'two']);
});

test("a source's label does not hide a pull request that only GitHub links to a session", async () => {
  const { repo, poll, whenSaid } = await setUp([{ repos: ['acme/site'], label: LABEL }]);
  await poll();
  await repo.openPull({ closes: ['acme/site#1'] }).comment('linked by hand');
  await repo.openPull().comment('unrelated');
  expect(await poll()).toMatchObject({ events: 1 });
  expect(await whenSaid(1)).toEqual(['linked by hand']);
});

test('what one poll finds on an issue and on its pull request keeps its order', async () => {
  const { repo, issue, poll, whenSaid } = await setUp();
  const pull = repo.openPull({ body: 'Fixes #1', ...minutesAgo(50) });
  await poll();
  await pull.review('CHANGES_REQUESTED', 'one', [], minutesAgo(-1));
  await issue.comment('two', minutesAgo(-2));
  await pull.comment('three', minutesAgo(-3));
  await issue.comment('the-loop stop', minutesAgo(-4));
  await poll();
  expect(await whenSaid(4)).toEqual(['one', 'two', 'three', 'the-loop stop']);
});

test('webhooks from an issue wait a moment for its linked pull request, but not for an outage', async () => {
  const { github, repo, issue, hear, decide, said, whenSaid } = await setUp();
  const pull = repo.openPull({ body: 'Fixes #1' });
  await hear(await pull.comment('this links it'));
  await whenSaid(1);
  await decide();
  const release = github.hang({ path: /\/issues\/1$/ });
  const since = Date.now();
  // A start makes ingest read the issue.
  await hear(await pull.comment('the-loop start'));
  const sent = [await issue.comment('one'), await issue.comment('two')];
  await Promise.all(sent.map(hear));
  expect(Date.now() - since).toBeGreaterThanOrEqual(750);
  expect(await said()).toEqual(['one', 'two']);
  release();
  expect(await whenSaid(3)).toEqual(['one', 'two', 'the-loop start']);
});
