import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { createOrigin } from '../support/git.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
let repo: Stack['repo'];
beforeAll(async () => {
  stack = await startStack({
    config: ({ logDir }) => ({ routing: { ...hookedRouting(logDir), spawnWorkdir: undefined } }),
  });
  repo = stack.github.createRepo('acme/hooked', { cloneUrl: await createOrigin(stack.dir) });
});
afterAll(() => stack.close());

test('the checkout and the root are trusted before the agent starts, and no bypass flag is added', async () => {
  const issue = await stack.startIssue({}, repo);
  const root = join(stack.stateRoot, 'workspace');
  const expected = [(await stack.session(issue.ref)).cwd, root];
  expect(await stack.logged('workspace.trusted', { work_item: issue.ref })).toMatchObject({ applied: expected });
  const { HOME, CLAUDE_CONFIG_DIR = HOME } = stack.agents.starts(issue.ref)[0].env;
  expect(Object.keys(JSON.parse(readFileSync(join(CLAUDE_CONFIG_DIR, '.claude.json'), 'utf8')).projects)).toEqual(
    expected,
  );
  expect(stack.agents.starts(issue.ref)[0].argv.slice(0, -1).join(' ')).not.toMatch(/dangerously|bypass/i);
});

test("with the sandbox off, the operator's broken trust file is left alone and reported, and the spawn goes on", async () => {
  const stack = await startStack({
    config: ({ logDir }) => ({ routing: { ...hookedRouting(logDir), sandbox: { enabled: false } } }),
  });
  onTestFinished(stack.close);
  const file = join(stack.home, '.claude.json');
  writeFileSync(file, '{"projects": {');
  const issue = await stack.startIssue();
  await stack.logged('workspace.trust_failed', { work_item: issue.ref });
  expect(readFileSync(file, 'utf8')).toBe('{"projects": {');
});

test('a terminal that ignores the first Enter gets a second, but never a second paste', async () => {
  const issue = await stack.startIssue({ body: 'AGENT-DEAF' }, repo);
  const { comment } = await issue.comment('needs two Enters');
  const delivered = await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
  const [, submit, ...others] = stack.agents.submits(issue.ref);
  expect(others).toEqual([]);
  expect(submit.text.split('needs two Enters')).toHaveLength(2);
  expect(Date.parse(delivered.ts)).toBeGreaterThanOrEqual(submit.t);
});

test('what the hooks said while the runner was down is not lost', async () => {
  const issue = await stack.startIssue({ body: 'AGENT-DEAF' }, repo);
  const target = `=${(await stack.session(issue.ref)).tmuxTarget}:`;
  const { comment } = await issue.comment('submitted by hand');
  // If the first turn is still running, mail that is then withdrawn uses up a number.
  await until('the paste', async () => Number(await stack.tmux.run('list-panes', '-t', target, '-F', '#{@seq}')) > 1);
  await stack.cli(['stop']);
  await until('the submit', async () => {
    if (stack.agents.text(issue.ref).includes('submitted by hand')) return true;
    await stack.tmux.run('send-keys', '-t', target, 'Enter');
  });
  await stack.start();
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
  expect(stack.agents.text(issue.ref).split('submitted by hand')).toHaveLength(2);
});

test('a signal that the program lacks is named in status', async () => {
  const issue = await stack.startIssue({ body: 'AGENT-HANG' }, repo);
  await until('the gap to be noticed', async () => (await stack.session(issue.ref)).degraded);
  expect((await stack.cli(['status'])).stderr).toContain(`${issue.ref}: Claude Code keeps no status file`);
});

test('what the agent itself posted with gh does not come back to it', async () => {
  const issue = await stack.startIssue({}, repo);
  const words = 'I have "fixed" the totals, and pushed.';
  const { comment, delivery } = await issue.comment('Done', { webhook: false });
  const tool = {
    tool_input: { command: `gh issue comment 1 --body '${words}'` },
    tool_response: { stdout: `${comment.url}\n` },
  };
  await issue.comment(`AGENT-TOOL${JSON.stringify(tool)}`);
  await until('the turn', () => stack.events('dispatch.succeeded', { work_item: issue.ref })[1]);
  await issue.comment(words);
  await stack.github.deliver(delivery);
  await issue.comment('fixed');
  await until('the last comment', () => stack.events('dispatch.succeeded', { work_item: issue.ref })[2]);
  expect(stack.events('dispatch.dropped', { work_item: issue.ref, reason: 'self-authored' })).toHaveLength(2);
  expect(stack.agents.text(issue.ref)).not.toContain('Done');
});
