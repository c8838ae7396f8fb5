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

test.concurrent("a pull request's held comment is listed under its own URL", async () => {
  const issue = await stack.startIssue();
  const pull = stack.repo.openPull();
  await link(issue, pull);
  await stack.api('/sessions/control', { ref: issue.ref, verb: 'pause' });
  await pull.comment('held');
  await stack.logged('dispatch.held', { work_item: issue.ref, reason: 'paused' });
  const { body } = await stack.api(`/deliveries?ref=${encodeURIComponent(pull.url)}`);
  expect(body).toMatchObject([{ workItem: issue.ref, excerpt: 'held' }]);
});

async function reviewedBeforeStart() {
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  const pull = stack.repo.openPull({ body: `Fixes #${issue.number}` });
  await pull.review('COMMENTED', 'see below', [{ path: 'tax.ts', line: 7, body: 'round here' }]);
  await stack.logged('routing.dropped', { work_item: pull.ref, reason: 'sent-with-review' });
  const urls = stack
    .events('webhook.received', { work_item: pull.ref })
    .flatMap(({ comment_url }) => comment_url ?? []);
  async function start() {
    await issue.comment('the-loop start');
    await stack.logged('dispatch.succeeded', { work_item: issue.ref });
  }
  return { issue, pull, start, explainParts: () => Promise.all(urls.map(explain)) };
}

test.concurrent('a review from before the start is in the first prompt, once, and explain says so', async () => {
  const { issue, pull, start, explainParts } = await reviewedBeforeStart();
  await start();
  await pull.comment('a later word');
  await stack.received(issue.ref, 'a later word');
  const text = stack.agents.text(issue.ref);
  expect(text.match(/see below|round here|a later word/g)).toEqual(['see below', 'round here', 'a later word']);
  expect(text).toMatch(
    new RegExp(`Review comment by maintainer on "tax.ts", line 7 [^,]+, in the pull request ${pull.ref}`),
  );
  const verdict = { summary: expect.stringContaining('It is in the first prompt'), next: [] };
  expect(await explainParts()).toMatchObject([verdict, verdict]);
});

test.concurrent("a repeat, logged under the pull request, does not lead explain away from the comment's issue", async () => {
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  const pull = stack.repo.openPull({ body: `Fixes #${issue.number}` });
  const { comment, delivery } = await pull.comment('early');
  const { comment_url } = await stack.logged('dispatch.dropped', { comment_id: comment.nodeId, work_item: issue.ref });
  await stack.github.deliver(delivery);
  await stack.logged('routing.dropped', { comment_id: comment.nodeId, reason: 'duplicate-delivery' });
  expect(await explain(comment_url)).toMatchObject({ workItem: issue.ref });
});

test.concurrent.each([404, 502])(
  'a review that GitHub answers with %i is a gap, and costs no other comment',
  async (status) => {
    const { issue, pull, start, explainParts } = await reviewedBeforeStart();
    await issue.comment('on the issue');
    stack.github.fail({ path: new RegExp(`/pulls/${pull.number}/comments$`), status, times: Infinity });
    await start();
    expect(stack.agents.text(issue.ref)).toMatch(/could not be fetched.*on the issue/s);
    const verdict = {
      summary: 'Not passed on, because the work item had no session.',
      next: [expect.stringContaining('post it again')],
    };
    expect(await explainParts()).toMatchObject([verdict, verdict]);
  },
);

test.concurrent('a pull request that is its own work item starts with the reviews that it has had', async () => {
  const pull = stack.repo.openPull({ labels: [LABEL] });
  const long = { at: Date.now() - 60_000, webhook: false };
  await pull.review('CHANGES_REQUESTED', '', [{ path: 'tax.ts', line: 9, body: 'use cents' }], long);
  await pull.review('PENDING', 'still a draft', [{ path: 'tax.ts', line: 1, body: 'still a draft' }], long);
  await pull.comment('the-loop start');
  await stack.received(pull.ref, 'use cents');
  expect(stack.agents.text(pull.ref)).toContain('Review by maintainer (changes requested)');
  expect(stack.agents.text(pull.ref)).not.toContain('still a draft');
});
