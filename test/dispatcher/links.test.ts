import { expect, test } from 'vitest';
import { workItemId } from '../../libs/domain/work-item.ts';
import { consumeOnce } from '../../libs/queue/consume.ts';
import { keys } from '../../libs/store/keys.ts';
import { inboxConsumer } from '../../services/dispatcher/inbox.ts';
import { useContexts } from '../github/context.ts';
import { comment, operator } from './scene.ts';

const newContext = useContexts();
const on = (number, event, kind = 'issue') => ({ ...event, item: { ...event.item, number, kind } });

/** The issues 1 and 2 have sessions, and 3 is a pull request. */
async function setUp() {
  const { context, append } = await newContext({ routing: { authorizedUsers: ['maintainer'] } });
  const starts = [1, 2].map((number) => on(number, comment(10, 'the-loop start')));
  const issues = starts.map(({ item }) => item);
  const put = (item, ...events) => append('inbox', workItemId(item), ...events);
  const decide = (item) => consumeOnce(context, inboxConsumer(context), workItemId(item));
  async function settle(...items) {
    while ((await Promise.all(items.map(decide))).some((result) => result !== 'done'));
  }
  for (const start of starts) await put(start.item, start);
  await settle(...issues);
  const said = (second, body) => on(3, comment(second, body), 'pull');
  const texts = async (item) =>
    (await context.lanes.outbox('default').list(workItemId(item), 10)).slice(1).map(({ payload }) => payload.text);
  return { store: context.store, issues, pull: said(0, '').item, said, put, settle, texts };
}

test('of two agents that link one pull request at once, one owns it and the other is told who', async () => {
  const { store, issues, pull, put, settle } = await setUp();
  for (const issue of issues) await put(issue, operator(20 + issue.number, { verb: 'link-pr', pull }));
  await settle(...issues);
  const answers = await Promise.all(
    issues.map(async ({ number }) => JSON.parse(await store.redis.get(keys.reply(`request-${20 + number}`)))),
  );
  const owner = issues[answers.findIndex(({ effect }) => effect === 'linked')];
  expect(answers).toContainEqual({
    effect: 'rejected',
    reason: 'linked-elsewhere',
    subject: `github:acme/shop#${owner.number}`,
  });
  expect(await store.links.get(workItemId(pull))).toBe(workItemId(owner));
});

test("a pull request's comments follow its link, whichever issue they named or were on their way to", async () => {
  const {
    issues: [first, second],
    pull,
    said,
    put,
    settle,
    texts,
  } = await setUp();
  await put(pull, { ...said(20, 'one'), claims: { named: [first], read: [] } });
  await settle(pull);
  await settle(first);
  await put(pull, { ...said(21, 'two'), claims: { named: [second], read: [] } });
  await put(second, { ...said(22, 'three'), delivers: second });
  for (const item of [pull, second, first]) await settle(item);
  expect([await texts(first), await texts(second)]).toEqual([['one', 'two', 'three'], []]);
});
