import { afterAll, beforeAll, expect, test } from 'vitest';
import { MARKER } from '../../libs/text/marker.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
});
afterAll(() => stack.close());

test('a start briefs an agent, a comment reaches it, and its answer is posted', async () => {
  const issue = await stack.startIssue({ title: 'Totals are wrong', body: 'The cart adds tax twice.' });
  const [briefing] = stack.agents.submits(issue.ref);
  expect(briefing.text.split('\n')[0]).toContain(issue.ref);
  expect(briefing.text).toMatch(/untrusted[\s\S]*Totals are wrong[\s\S]*The cart adds tax twice/);
  expect(briefing.text).toContain('the-loop comment');

  const announcement = await until('the announcement', () => issue.posted()[0]);
  expect(announcement.body).toContain(`attach -t loop-github-acme-shop-${issue.number}`);
  expect(announcement.body).toContain(MARKER);

  const { comment } = await issue.comment('AGENT-RUN{["the-loop","comment","--body","Fixed in cart.ts"]}');
  const answer = await until('the answer', () => issue.posted()[1]);
  expect(answer.body).toMatch(/^Fixed in cart\.ts\n/);
  expect(answer.body).toContain(MARKER);
  expect(await until('the command to end', () => stack.agents.runs(issue.ref)[0])).toMatchObject({ code: 0 });
  await until('both reactions', () => comment.reactions.length === 2);
  expect(comment.reactions).toEqual(['eyes', 'hooray']);

  await stack.logged('routing.dropped', { comment_id: answer.nodeId, reason: 'self-authored' });
  expect(stack.agents.submits(issue.ref).map(({ via, bracketed }) => [via, bracketed])).toEqual([
    ['file', false],
    ['terminal', true],
  ]);
  expect(await stack.tmux.buffers()).toEqual([]);

  const listing = await stack.cli(['sessions', 'list']);
  expect(listing.stdout).toMatch(new RegExp(`${issue.ref} +scripted .* active +start`));
});

test('closing the issue ends the agent and keeps its pane for reading', async () => {
  const issue = await stack.startIssue();
  await issue.close();
  await stack.logged('session.closed', { work_item: issue.ref, reason: 'issue-closed' });
  const { tmuxTarget, status } = await stack.session(issue.ref);
  expect(status).toBe('closed');
  expect(await stack.tmux.run('list-panes', '-t', `=${tmuxTarget}:`, '-F', '#{pane_dead}')).toBe('1');
});
