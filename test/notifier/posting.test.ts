import { expect, onTestFinished, test, vi } from 'vitest';
import { consumeOnce, triesTable } from '../../libs/queue/consume.ts';
import { keys } from '../../libs/store/keys.ts';
import { reactionsConsumer } from '../../services/notifier/marks.ts';
import { noticesConsumer } from '../../services/notifier/notices.ts';
import { useContexts } from '../github/context.ts';
import { until } from '../support/until.ts';

const setUp = useContexts();
const ATTACH = { kind: 'attach', harness: 'claude', terminal: { tmuxName: 'loop-x', runner: 'default' } };
const QUESTION = { kind: 'question', body: 'Which currency?' };
const GAVE_UP = { kind: 'gave-up', attempts: 3, cause: 'delivery' };

async function notifier(options) {
  const scene = await setUp(options);
  const { context, append, place, issue } = scene;
  const drain = (key) => consumeOnce(context, noticesConsumer(context), key);
  async function notify(key, content, requestId) {
    await append('notices', key, { ref: issue.ref, place, content, requestId });
    return drain(key);
  }
  async function react(count) {
    await append('reactions', 'github', ...Array(count).fill({ ref: issue.ref, place, state: 'started' }));
    while ((await consumeOnce(context, reactionsConsumer(context), 'github')) !== 'done');
  }
  return { ...scene, drain, notify, react };
}

test('200 announcements leave room for a give-up notice and a question, and the rest wait', async () => {
  const { context, notify, drain, issue } = await notifier({ github: { limits: { createdPerHour: 20 } } });
  for (let item = 0; item < 200; item++) await notify(`item-${item}`, ATTACH);
  expect(issue.posted()).toHaveLength(15);
  await notify('item-0', GAVE_UP);
  await notify('item-199', QUESTION);
  await drain('item-199');
  const texts = ['did not reach', 'running in tmux', 'Which currency?'];
  expect(
    issue
      .posted()
      .slice(15)
      .map(({ body }) => body),
  ).toEqual(texts.map((text) => expect.stringContaining(text)));

  for (const key of ['a', 'b', 'c']) await notify(key, QUESTION);
  expect((await context.store.rateLimits.quota('github')).createdLastHour).toBe(20);
  expect(await context.lanes.notices.length('c')).toBe(1);
  context.config().integrations.github.limits.createdPerHour = 0;
  await drain('c');
  expect(issue.posted()).toHaveLength(21);
});

test('a backlog of reactions is shed at once, at half the budget', async () => {
  const { react, github, events, notify, issue } = await notifier({ github: { limits: { createdPerMinute: 24 } } });
  await react(3000);
  expect(github.requests).toHaveLength(12);
  expect(await events('reaction.shed')).toMatchObject([{ count: 2988, reason: 'budget' }]);
  await notify('item', ATTACH);
  expect(issue.posted()).toHaveLength(1);
});

test('a rate limit holds notices without spending an attempt, and sheds reactions', async () => {
  const { context, github, notify, drain, react, issue, events } = await notifier();
  github.fail({ method: 'POST', path: /comments/, status: 403, headers: { 'retry-after': '600' } });
  await notify('a', GAVE_UP);
  await notify('b', QUESTION);
  await react(2);
  expect(github.requests).toHaveLength(1);
  expect([...(await triesTable(context.store).all()).values()]).toMatchObject([{ count: 0 }]);
  expect(await events('reaction.shed')).toMatchObject([{ count: 2, reason: 'rate-limit' }]);
  vi.setSystemTime(Date.now() + 601_000);
  onTestFinished(() => void vi.useRealTimers());
  await until('both notices', async () => (await drain('a')) === 'done' && (await drain('b')) === 'done');
  expect(issue.posted()).toHaveLength(2);
});

test.each([undefined, 'revoked'])('with the token %s, the caller is told and nothing is lost', async (GH_TOKEN) => {
  const { context, github, notify, drain, issue } = await notifier({ env: { GH_TOKEN } });
  await notify('item', GAVE_UP);
  await notify('item', QUESTION, 'request');
  expect(await context.store.redis.get(keys.reply('request'))).toMatch(/failed.*GH_TOKEN or GITHUB_TOKEN.*queued/);
  expect((await context.store.rateLimits.quota('github')).createdLastHour).toBe(0);
  context.env.GH_TOKEN = github.token;
  await until('both notices', async () => (await drain('item')) === 'done');
  expect(issue.posted()).toHaveLength(2);
});

test('no secret that we know is posted, nor one that looks like any', async () => {
  const { notify, issue, github } = await notifier({ env: { THE_LOOP_GH_WEBHOOK_SECRET: 'plain words as a secret' } });
  await notify('item', {
    kind: 'agent-comment',
    body: `a ${github.token} b plain words as a secret c glpat-${'x'.repeat(20)}`,
  });
  expect(issue.posted()[0].body).toMatch(/^a \[masked\] b \[masked\] c \[masked\]\n/);
});

test('notices that wait for the budget are woken one at a time, the urgent ones first', async () => {
  const { context, append, place, issue } = await notifier({ github: { limits: { createdPerHour: 4 } } });
  const consumer = noticesConsumer(context);
  const drain = (key) => consumeOnce(context, consumer, key);
  const contents = [...Array(4).fill(GAVE_UP), ...Array(300).fill(ATTACH), QUESTION];
  for (const [key, content] of contents.entries())
    await append('notices', `${key}`, { ref: issue.ref, place, content });
  for (let key = 0; key < 4; key++) await drain(`${key}`);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  for (let key = 4; key < contents.length; key++)
    expect((await drain(`${key}`)).againAt).toBeGreaterThan(Date.now() + 3_600_000);

  const woken = [];
  vi.spyOn(context.lanes.notices.waker, 'wake').mockImplementation((key) => woken.push(key));
  vi.advanceTimersByTime(30_000);
  expect(woken).toEqual(['4', '304']);
  context.config().integrations.github.limits.createdPerHour = 5;
  for (const key of woken.splice(0)) await drain(key);
  expect(
    issue
      .posted()
      .slice(4)
      .map(({ body }) => body),
  ).toEqual([expect.stringContaining('Which currency?')]);
  context.config().integrations.github.limits.createdPerHour = 0;
  for (const ms of [30_000, 1, 1]) {
    vi.advanceTimersByTime(ms);
    await drain(woken.at(-1));
  }
  expect([woken, issue.posted().length]).toEqual([['4', '5', '6'], 8]);
});

test('a question that is refused for good goes back to the dispatcher', async () => {
  const { context, github, notify } = await notifier();
  github.fail({ method: 'POST', path: /comments/, status: 410 });
  await notify('item', QUESTION);
  expect(await context.lanes.inbox.list('item', 2)).toMatchObject([
    { payload: { chore: { kind: 'unposted', what: 'question' } } },
  ]);
});

test("a reaction that is a person's only answer is posted if it cannot be added", async () => {
  const { context, github, append, place, issue, drain } = await notifier();
  github.fail({ method: 'POST', path: /reactions/, status: 502 });
  const notice = { ref: issue.ref, place, content: { kind: 'report', topic: 'obeyed', body: 'Obeyed' } };
  await append('reactions', 'github', {
    ref: issue.ref,
    place,
    state: 'completed',
    otherwise: { itemId: 'item', notice },
  });
  await consumeOnce(context, reactionsConsumer(context), 'github');
  await drain('item');
  expect(issue.posted()[0].body).toContain('Obeyed');
});
