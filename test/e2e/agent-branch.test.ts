import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { createOrigin, inAgent } from '../support/git.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const stack = await startStack({ config: { routing: { spawnWorkdir: undefined, sandbox: { enabled: false } } } });
afterAll(() => stack.close());

test('a pull request that names no issue reaches the agent that pushed its branch, and no other does', async () => {
  const origin = await createOrigin(stack.dir);
  const repo = stack.github.createRepo('acme/cloned', { cloneUrl: origin });
  const issue = await stack.startIssue({}, repo);
  await execa('git', ['branch', 'theirs', 'trunk'], { cwd: origin });
  const script = 'git fetch -q && git switch -q theirs && git push -q origin HEAD:refs/heads/fix/tax';
  expect(await inAgent(stack, issue, script)).toBe('0: ');

  const pull = repo.openPull({ branch: 'fix/tax' });
  await until('the link', async () => {
    await pull.announce();
    return stack.events('session.pr_linked', { pull_request: pull.ref })[0];
  });
  for (const other of [repo.openPull({ branch: 'theirs' }), repo.openPull({ branch: 'fix/tax', fromFork: true })]) {
    await other.comment('not for this agent');
    await stack.logged('dispatch.dropped', { work_item: other.ref, reason: 'awaiting-start' });
  }
  await repo.openPull({ branch: 'fix/tax' }).review('CHANGES_REQUESTED', 'by review');
  await repo.openPull({ branch: `the-loop/issue-${issue.number}` }).comment('by comment');
  for (const text of ['by review', 'by comment']) await stack.received(issue.ref, text);
  expect(stack.agents.text(issue.ref)).not.toContain('not for this agent');
});
