import { afterAll, expect, test } from 'vitest';
import { LABEL, startStack } from '../support/stack.ts';

const stack = await startStack();
afterAll(() => stack.close());

const link = async (issue, pull) =>
  (await stack.api('/sessions/link-pr', { ref: issue.ref, pullRequest: pull.ref })).body;
const explain = async (target) => (await stack.api(`/explain?target=${encodeURIComponent(target)}`)).body;

test.concurrent('the last link holds, also when it is a link back or the earlier work item is reset', async () => {
  const [first, second] = await Promise.all([stack.startIssue(), stack.startIssue()]);
  const pull = stack.repo.openPull();
  for (const issue of [first, second, first]) await link(issue, pull);
  await stack.api('/sessions/reset', { ref: second.ref });
  await pull.comment('for the first');
  await stack.received(first.ref, 'for the first');
  expect(await explain(pull.url)).toMatchObject({ workItem: first.ref, next: [] });
});

test.concurrent('a pull request with a session of its own is not linked, since its events would stay there', async () => {
  const pull = stack.repo.openPull({ labels: [LABEL] });
  const [issue] = await Promise.all([stack.startIssue(), pull.comment('the-loop start')]);
  await stack.logged('dispatch.queued', { work_item: pull.ref });
  expect(await link(issue, pull)).toMatchObject({
    exitCode: 1,
    messages: [{ text: expect.stringContaining('session of its own') }],
  });
});

test.concurrent("explain gives the real fate of a review's parts, and does not claim that a briefing had them", async () => {
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  const pull = stack.repo.openPull({ body: `Fixes #${issue.number}` });
  await pull.review('COMMENTED', 'see below', [{ path: 'tax.ts', line: 7, body: 'round here' }]);
  await stack.logged('routing.dropped', { work_item: pull.ref, reason: 'sent-with-review' });
  await issue.comment('the-loop start');
  await stack.logged('dispatch.succeeded', { work_item: issue.ref });
  const urls = stack
    .events('webhook.received', { work_item: pull.ref })
    .flatMap(({ comment_url }) => comment_url ?? []);
  const verdict = {
    summary: 'Not passed on, because the work item had no session.',
    next: [expect.stringContaining('post it again')],
  };
  expect(await Promise.all(urls.map(explain))).toMatchObject([verdict, verdict]);
});
