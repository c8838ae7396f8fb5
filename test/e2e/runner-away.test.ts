import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createOrigin } from '../support/git.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

test('a reset or a cleanup holds, although a start, a stop and a start follow while the runner is away', async () => {
  const stack = await startStack({ mode: 'services', config: { routing: { spawnWorkdir: undefined } } });
  onTestFinished(() => stack.close());
  const repo = stack.github.createRepo('acme/site', { cloneUrl: await createOrigin(stack.dir) });
  const issues = await Promise.all([stack.startIssue({}, repo), stack.startIssue({}, repo)]);
  const [reset, cleaned] = issues;
  const firsts = issues.map(({ ref }) => stack.agents.starts(ref)[0]);
  for (const { cwd } of firsts) writeFileSync(join(cwd, 'old-work'), '');
  await stack.services.kill('tmux-runner', 'SIGTERM');

  await stack.api('/sessions/reset', { ref: reset.ref, actor: 'operator' });
  await cleaned.comment('the-loop cleanup');
  for (const issue of issues) {
    for (const [index, verb] of ['start', 'stop', 'start'].entries())
      await issue.comment(`the-loop ${verb}`, { at: Date.now() + (index + 2) * 1000 });
    const starts = () => stack.events('control.command', { work_item: issue.ref, command: 'start' });
    await until('the last start', () => starts().length === 3);
  }
  await stack.services.start('tmux-runner');

  for (const [index, { ref }] of issues.entries()) {
    const { cwd, session, resumed } = await until('a new agent', () => stack.agents.starts(ref)[1]);
    expect([existsSync(join(cwd, 'old-work')), resumed, session === firsts[index].session]).toEqual([
      false,
      false,
      false,
    ]);
  }
});
