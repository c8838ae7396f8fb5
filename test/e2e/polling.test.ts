import { afterAll, beforeAll, expect, test } from 'vitest';
import type { IssueHandle } from '../support/github/issue-handle.ts';
import { createStack, LABEL, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
let early: IssueHandle;
const count = (ref, text) => stack.agents.text(ref).split(text).length - 1;

beforeAll(async () => {
  const polling = { enabled: true, intervalSeconds: 1, sources: [{ repos: ['acme/shop'] }] };
  stack = await createStack({
    config: { polling, webhooks: { ghWebhook: { enabled: false } }, routing: { ci: { maxRounds: 1 } } },
  });
  early = stack.repo.openIssue({ labels: [LABEL], by: 'outsider' });
  await early.comment('the-loop start');
  await early.comment('after the start');
  expect((await stack.cli(['poll', '--once'])).stdout).toContain('Polled 1 repository: 2 new events');
  await stack.start();
});
afterAll(() => stack?.close());

test.concurrent("a start from before the first poll is honoured, and an outsider's text is marked", async () => {
  await stack.received(early.ref, 'after the start');
  expect(count(early.ref, 'after the start')).toBe(1);
  expect(stack.agents.text(early.ref)).toContain('may have edited them since');
});

test.concurrent('a review reaches the linked issue as one turn, and the merge leaves its session open', async () => {
  const issue = await stack.startIssue();
  const pull = stack.repo.openPull({ closes: [`acme/shop#${issue.number}`] });
  await pull.review('CHANGES_REQUESTED', 'see below', [{ path: 'tax.ts', line: 7, body: 'round here' }]);
  await stack.received(issue.ref, 'round here');
  const turn = stack.agents.submits(issue.ref).find(({ text }) => text.includes('round here'));
  expect(turn.text).toMatch(/see below[\s\S]*"tax.ts", line 7/);
  pull.pull.closes = [];
  await pull.merge();
  await stack.logged('session.pr_closed', { work_item: issue.ref });
  await pull.comment('still linked');
  await stack.received(issue.ref, 'still linked');
  expect(count(issue.ref, 'round here')).toBe(1);
});

test.concurrent('a labelled pull request whose branch names no issue is its own work item', async () => {
  const pull = stack.repo.openPull({ branch: 'issue-999', labels: [LABEL] });
  await pull.comment('the-loop start');
  await stack.logged('dispatch.succeeded', { work_item: pull.ref });
  await pull.review('APPROVED', '');
  await stack.received(pull.ref, '(approved)');
});

test.concurrent('a failed check arrives with its log, and at the cap a person is asked', async () => {
  const issue = await stack.startIssue();
  const pull = stack.repo.openPull({ body: `Fixes #${issue.number}` });
  await pull.check('unit', 'failure', { log: '##[group]Run make\n\x1b[31mtax is wrong\n##[error]failed\nclean-up' });
  await stack.received(issue.ref, 'Run make\ntax is wrong');
  await pull.push();
  await pull.check('lint', 'failure');
  await until('a person to be asked', () => pull.posted().some(({ body }) => body.includes('needs a person')));
  expect(stack.agents.text(issue.ref)).not.toMatch(/clean-up|Failed: lint/);
});

test('a failed listing closes nothing and loses nothing', async () => {
  const mend = stack.github.fail({ path: /issues\/events$/, status: 500, times: Number.POSITIVE_INFINITY });
  await stack.logged('poll.provider_error');
  await early.comment('during the outage');
  mend();
  await stack.received(early.ref, 'during the outage');
  expect(stack.events('poll.provider_error')).toHaveLength(1);
});

test('an idle repository costs six requests, all answered 304', async () => {
  await until('an idle cycle', () => stack.github.requests.slice(-12).every(({ status }) => status === 304));
  expect(new Set(stack.github.requests.filter(({ status }) => status === 304).map(({ path }) => path)).size).toBe(6);
});
