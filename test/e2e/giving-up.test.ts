import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { MARKER } from '../../libs/text/marker.ts';
import { LABEL, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
});
afterAll(() => stack.close());

const breakAgent = () => writeFileSync(join(stack.logDir, 'broken'), '');
const mendAgent = () => rmSync(join(stack.logDir, 'broken'), { force: true });
afterEach(mendAgent);

const commentsOf = (issue) => new RegExp(`/issues/${issue.number}/comments$`);
const giveUps = (issue) => issue.posted().filter(({ body }) => body.includes('gave up'));
const killAgent = async (issue) =>
  stack.tmux.run('kill-session', '-t', `=${(await stack.session(issue.ref)).tmuxTarget}`);

test('a program that exits at once is tried three times, and the person is told once', async () => {
  breakAgent();
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  const { comment } = await issue.comment('the-loop start\nprivate words');
  await stack.logged('poll.giveup_reported', { work_item: issue.ref });

  expect(stack.agents.failedStarts(issue.ref)).toHaveLength(3);
  expect(stack.events('dispatch.failed', { work_item: issue.ref }).map((line) => line.will_retry)).toEqual([
    true,
    true,
    false,
  ]);
  const [notice, ...others] = issue.posted();
  expect(others).toEqual([]);
  for (const part of [comment.url, String(comment.id), '3 attempts', 'post the comment again', MARKER])
    expect(notice.body).toContain(part);
  expect(notice.body).not.toContain('private words');
  expect(await stack.session(issue.ref)).toMatchObject({
    status: 'dead',
    givenUp: 1,
    lastError: expect.stringContaining('exited at once'),
  });
  await until('the error reaction', () => comment.reactions.includes('confused'));

  mendAgent();
  await issue.comment('the-loop start');
  await stack.received(issue.ref, 'private words');
});

test('a later comment does not overtake one that is being retried', async () => {
  const issue = await stack.startIssue();
  // The retry waits for the release below, so the attempts cannot run out first.
  stack.configure({ routing: { retryDelaySeconds: 600 } });
  onTestFinished(() => stack.configure({ routing: { retryDelaySeconds: 0.1 } }));
  breakAgent();
  await killAgent(issue);
  await issue.comment('comment one');
  await stack.logged('dispatch.failed', { work_item: issue.ref });
  mendAgent();
  const { comment } = await issue.comment('comment two');
  await stack.logged('dispatch.queued', { comment_id: comment.nodeId });
  expect((await stack.api('/deliveries/release', { ref: issue.ref })).body.exitCode).toBe(0);
  await stack.received(issue.ref, 'comment two');
  expect(stack.agents.text(issue.ref).match(/comment (one|two)/g)).toEqual(['comment one', 'comment two']);
});

test('a give-up stands when its notice cannot be posted', async () => {
  breakAgent();
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  stack.github.fail({ method: 'POST', path: commentsOf(issue), status: 403 });
  await issue.comment('the-loop start');
  await stack.logged('poll.giveup_report_failed', { work_item: issue.ref, will_retry: false });
  expect(await stack.session(issue.ref)).toMatchObject({ givenUp: 1, queued: 0 });
  expect(giveUps(issue)).toEqual([]);
});

test.each([true, false])('a post answered 502 ends as one comment (GitHub had created it: %s)', async (afterEffect) => {
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  stack.github.fail({ method: 'POST', path: commentsOf(issue), status: 502, afterEffect });
  await issue.comment('the-loop start');
  await stack.logged('session.announced', { work_item: issue.ref });
  expect(stack.events('session.announce_failed', { work_item: issue.ref })).toHaveLength(1);
  expect(issue.posted()).toHaveLength(1);
});

test('a GitHub that hangs on every post delays no delivery', async () => {
  const release = stack.github.hang({ method: 'POST', path: /./ });
  const issue = await stack.startIssue();
  await issue.comment('still arrives');
  await stack.received(issue.ref, 'still arrives');
  expect(issue.posted()).toEqual([]);
  release();
  await stack.logged('session.announced', { work_item: issue.ref });
});

test('a session starts without its thread when GitHub will not give it, and says so', async () => {
  const issue = stack.repo.openIssue({ labels: [LABEL], body: 'The task.' });
  stack.github.fail({ method: 'GET', path: commentsOf(issue), status: 500, times: 3 });
  await issue.comment('the-loop start');
  await stack.received(issue.ref, 'The task.');
  expect(stack.agents.text(issue.ref)).toContain('could not be fetched');
});

test('comments that a stop overtakes are named on the ticket', async () => {
  const issue = await stack.startIssue();
  await issue.comment('the-loop pause');
  const { comment } = await issue.comment('never read');
  await issue.comment('the-loop stop');
  await until('the notice', () => issue.posted().some(({ body }) => body.includes(comment.url)));
  await stack.logged('dispatch.dropped', { comment_id: comment.nodeId, reason: 'session-closed' });
  expect(stack.agents.text(issue.ref)).not.toContain('never read');
});
