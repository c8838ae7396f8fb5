import { afterAll, beforeAll, expect, test } from 'vitest';
import { stamp } from '../../libs/text/marker.ts';
import { LABEL, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
});
afterAll(() => stack.close());

/** Order is kept, so once this arrives all that came before it has been dealt with. */
async function settle(issue) {
  await issue.comment('Last word');
  await stack.received(issue.ref, 'Last word');
  return stack.agents.text(issue.ref);
}

test("a keyword in our own comment or a bot's is ignored", async () => {
  const issue = await stack.startIssue();
  await issue.comment(stamp('the-loop stop'));
  await issue.comment('the-loop stop', { by: 'reviewer[bot]' });
  expect(await settle(issue)).not.toContain('the-loop stop');
});

test('a keyword in a quote, in code or in mid-sentence is delivered as a comment', async () => {
  const issue = await stack.startIssue();
  const bodies = ['> the-loop stop', '```\nthe-loop stop\n```', '`the-loop stop`', 'Do not run the-loop stop yet.'];
  for (const body of bodies) await issue.comment(body);
  const text = await settle(issue);
  for (const body of bodies) expect(text).toContain(body);
});

test('a command does not run again when it is edited or deleted', async () => {
  const issue = await stack.startIssue();
  const { comment } = await issue.comment('the-loop pause');
  const resume = await issue.comment('the-loop resume');
  await issue.editComment(resume.comment, 'the-loop stop');
  await issue.deleteComment(comment);
  await settle(issue);
  await stack.logged('dispatch.queued', { comment_id: issue.comments.findLast(({ via }) => via === 'web').nodeId });
  const commands = stack.events('control.command', { work_item: issue.ref }).map(({ command }) => command);
  expect(commands).toEqual(['start', 'pause', 'resume']);
  expect(await stack.session(issue.ref)).toMatchObject({ status: 'active' });
});

test('hidden text reaches no agent and triggers nothing, but code keeps its comments', async () => {
  const issue = await stack.startIssue({ body: 'Visible <!-- hidden in the issue -->' });
  const { comment } = await issue.comment('Fix typo <!-- hidden words -->\n\n<!--\nthe-loop stop\n-->');
  await issue.comment('```html\n<!-- a sample -->\n```');
  const text = await settle(issue);
  expect(text).toMatch(/Fix typo[\s\S]*<!-- a sample -->/);
  expect(text).not.toMatch(/hidden words|hidden in the issue|the-loop stop/);
  await stack.logged('routing.text_removed', { comment_id: comment.nodeId });
});

test('a renamed repository keeps its session', async () => {
  const repo = stack.github.createRepo('acme/before');
  const issue = await stack.startIssue({}, repo);
  const oldRef = issue.ref;
  repo.rename('Acme-Group/after');
  await issue.comment('Still you?');
  await stack.received(oldRef, 'Still you?');
  expect([stack.agents.starts(oldRef).length, stack.agents.starts(issue.ref).length]).toEqual([1, 0]);
  expect(await stack.session(issue.ref)).toMatchObject({ status: 'active' });
});

test('comments are held while paused, and delivered in order on resume', async () => {
  const [issue, other] = await Promise.all([stack.startIssue(), stack.startIssue()]);
  await issue.comment('the-loop pause');
  for (const word of ['one', 'two', 'three']) await issue.comment(`held-${word}`);
  await until('all to be queued', () => stack.events('dispatch.queued', { work_item: issue.ref }).length === 4);
  await settle(other);
  expect(stack.agents.text(issue.ref)).not.toContain('held-');
  await issue.comment('the-loop resume');
  expect((await settle(issue)).match(/held-\w+/g)).toEqual(['held-one', 'held-two', 'held-three']);
});

test('a start without the label is explained once, however often it is delivered', async () => {
  const issue = stack.repo.openIssue();
  const { delivery } = await issue.comment('the-loop start');
  await stack.github.deliver(delivery, { newGuid: true });
  await issue.label(LABEL);
  await issue.comment('the-loop start');
  await until('the announcement', () => issue.posted().some(({ body }) => body.includes('attach -t')));
  expect(issue.posted()).toHaveLength(2);
  expect(issue.posted()[0].body).toContain(`the label \`${LABEL}\` is missing`);
});
