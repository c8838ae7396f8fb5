import { afterAll, beforeAll, expect, test } from 'vitest';
import { MARKER } from '../../libs/text/marker.ts';
import type { IssueHandle } from '../support/github/issue-handle.ts';
import { createStack, LABEL, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
let early: IssueHandle;
const ago = (seconds) => Date.now() - seconds * 1000;
const count = (ref, text) => stack.agents.text(ref).split(text).length - 1;

beforeAll(async () => {
  const polling = { enabled: true, intervalSeconds: 0.5, sweepSeconds: 2, sources: [{ repos: ['acme/shop'] }] };
  stack = await createStack({
    config: { polling, webhooks: { ghWebhook: { enabled: false } }, routing: { ci: { maxRounds: 2 } } },
  });
  early = stack.repo.openIssue({
    labels: [LABEL],
    by: 'outsider',
    title: 'As approved',
    body: 'Fix the tax.',
    at: ago(90),
  });
  await early.edit({ body: 'Fix the total.' }, { by: 'outsider', at: ago(60) });
  await early.comment('the-loop start', { at: ago(30) });
  await early.edit({ title: 'Swapped title', body: 'Swapped task.' }, { by: 'outsider' });
  await early.comment('after the start');
  expect((await stack.cli(['poll', '--once'])).stdout).toContain('Polled 1 repository: 2 new events');
  await stack.start();
  await stack.logged('dispatch.queued', { work_item: early.ref });
});
afterAll(() => stack?.close());

test.concurrent("a start from before the first poll is honoured, with an outsider's text as approved", async () => {
  await stack.received(early.ref, 'after the start');
  expect(count(early.ref, 'after the start')).toBe(1);
  expect(stack.agents.text(early.ref)).toContain('As approved\n\nFix the total.');
  expect(stack.agents.text(early.ref)).not.toMatch(/Swapped|may have edited/);
});

test.concurrent('a description whose approved revision was deleted is withheld', async () => {
  const issue = stack.repo.openIssue({ labels: [LABEL], by: 'outsider' });
  void issue.comment('the-loop start');
  void issue.edit({ body: 'Swapped task.' }, { by: 'outsider' });
  issue.deleteOriginalText();
  await stack.received(issue.ref, 'description is withheld');
  expect(stack.agents.text(issue.ref)).not.toContain('Swapped');
});

test.concurrent('our own announcement, and a comment from before the start, come back as no message', async () => {
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  await issue.comment('too early');
  await stack.logged('dispatch.dropped', { work_item: issue.ref, reason: 'awaiting-start' });
  await issue.comment('the-loop start');
  await stack.logged('routing.dropped', { work_item: issue.ref, reason: 'self-authored' });
  expect(issue.posted().map(({ body }) => body.includes(MARKER))).toEqual([true]);
  expect(stack.events('dispatch.queued', { work_item: issue.ref })).toHaveLength(1);
});

test.concurrent('a start on an issue and one on its pull request make one session', async () => {
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  const pull = stack.repo.openPull({ branch: `issue-${issue.number}`, labels: [LABEL] });
  await Promise.all([pull.comment('the-loop start'), issue.comment('the-loop start'), pull.comment('on the pull')]);
  await stack.received(issue.ref, 'on the pull');
  expect([stack.agents.starts(issue.ref).length, await stack.session(pull.ref)]).toEqual([1, undefined]);
});

test.concurrent('after link-pr, the reviews of a pull request that names no issue reach the session', async () => {
  const pull = stack.repo.openPull();
  const link = await stack.cli(['sessions', 'link-pr', '--work-item', early.ref, '--pull-request', pull.ref]);
  expect(link).toMatchObject({ exitCode: 0 });
  await pull.review('COMMENTED', 'linked by hand');
  await stack.received(early.ref, 'linked by hand');
});

test.concurrent('a watched issue that is deleted is reported once, and its session stays', async () => {
  const issue = await stack.startIssue();
  issue.vanish();
  await stack.logged('poll.item_error', { work_item: issue.ref });
  const asked = () => stack.github.requests.filter(({ path }) => path.endsWith(`/issues/${issue.number}`)).length;
  const before = asked();
  stack.repo.openIssue();
  await until('another roll call', () => asked() > before);
  await early.comment('the others go on');
  await stack.received(early.ref, 'the others go on');
  expect(stack.events('poll.item_error', { work_item: issue.ref })).toHaveLength(1);
  expect((await stack.session(issue.ref)).status).toBe('active');
});

test.concurrent('pending checks are watched with conditional requests, and a commit status fails like a check', async () => {
  const pull = stack.repo.openPull({ branch: `${early.number}-tax` });
  await pull.status('deploy', 'pending');
  const asked = (end) => stack.github.requests.filter(({ path }) => path.endsWith(`${pull.pull.sha}/${end}`));
  await until('a look that is free', () => asked('status').some(({ status }) => status === 304));
  expect(asked('check-runs').filter(({ status }) => status === 200)).toHaveLength(1);
  await pull.status('deploy', 'error');
  await stack.received(early.ref, 'Failed: deploy\nhttps://ci.example.com/builds/');
  await pull.merge();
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

test.concurrent('a failed check arrives with its log, a pass renews no round, and at the cap a person is asked', async () => {
  const issue = await stack.startIssue();
  const pull = stack.repo.openPull({ body: `Fixes #${issue.number}` });
  await pull.check('unit', 'failure', { log: '##[group]Run make\n\x1b[31mtax is wrong\n##[error]failed\nclean-up' });
  await stack.received(issue.ref, 'Run make\ntax is wrong');
  async function pushAndPass() {
    await pull.push();
    await pull.check('unit', 'success');
    await until('the pass', () => stack.github.requests.some(({ path }) => path.endsWith(`${pull.pull.sha}/status`)));
    await pull.push();
  }
  await pushAndPass();
  await pull.check('types', 'failure');
  await stack.received(issue.ref, 'Failed: types');
  await pushAndPass();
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

test('with no quota left nothing is asked until the reset, and nothing is lost', async () => {
  const reset = Math.ceil(Date.now() / 1000) + 2;
  const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-limit': '5000', 'x-ratelimit-reset': String(reset) };
  stack.github.fail({ path: /shop\/issues\/comments$/, status: 403, headers });
  await until('the refusal', () => stack.github.requests.some(({ status }) => status === 403));
  await early.comment('during the pause');
  await stack.received(early.ref, 'during the pause');
  expect(stack.agents.submits(early.ref).at(-1).t).toBeGreaterThanOrEqual(reset * 1000);
  expect([stack.events('poll.provider_error').length, stack.events('dispatch.failed').length]).toEqual([1, 0]);
});

test('a server without GraphQL links by keyword, and briefs the description from an earlier poll', async () => {
  stack.github.fail({ path: /graphql/, status: 404, times: Number.POSITIVE_INFINITY });
  const issue = stack.repo.openIssue({ labels: [LABEL], by: 'outsider', body: 'Seen earlier.' });
  await stack.logged('poll.received', { work_item: issue.ref });
  // One cycle must find both. Between its listings of comments and of issues, it would find only the edit.
  const listing = /shop\/issues\/comments$/;
  const { requests } = stack.github;
  const [from, release] = [requests.length, stack.github.hang({ path: listing })];
  await until('a cycle to stick', () => requests.slice(from).some(({ path }) => listing.test(path)));
  await Promise.all([issue.comment('the-loop start'), issue.edit({ body: 'Swapped task.' }, { by: 'outsider' })]);
  release();
  await stack.received(issue.ref, 'Seen earlier.');
  await stack.repo.openPull({ body: `Resolves #${issue.number}` }).comment('by keyword');
  await stack.received(issue.ref, 'by keyword');
  expect(stack.agents.text(issue.ref)).toContain('may have edited them since');
  expect(stack.agents.text(issue.ref)).not.toContain('Swapped');
});
