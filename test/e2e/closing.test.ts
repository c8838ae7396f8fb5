import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createOrigin } from '../support/git.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
let repo: Stack['repo'];
beforeAll(async () => {
  const workspace = (logDir) => ({ setup: [`touch ${logDir}/set-up`], teardown: [`touch ${logDir}/torn-down`] });
  stack = await startStack({
    config: ({ logDir }) => ({ routing: { spawnWorkdir: undefined, workspace: workspace(logDir) } }),
  });
  repo = stack.github.createRepo('acme/cloned', {
    cloneUrl: await createOrigin(stack.dir, { files: { 'app.txt': 'one\n' } }),
  });
});
afterAll(() => stack.close());

test.concurrent('each agent runs in its own checkout, which a stop removes when it is clean', async () => {
  const issue = await stack.startIssue({}, repo);
  const [{ cwd }] = stack.agents.starts(issue.ref);
  expect([
    cwd.endsWith(`cloned-${issue.number}`),
    existsSync(join(cwd, 'app.txt')),
    existsSync(join(stack.logDir, 'set-up')),
  ]).toEqual([true, true, true]);
  await issue.comment('the-loop stop');
  await stack.logged('session.closed', { work_item: issue.ref });
  expect([existsSync(cwd), existsSync(join(stack.logDir, 'torn-down'))]).toEqual([false, true]);
});

test.concurrent('unsaved work survives a close and a new start, and goes only with a cleanup', async () => {
  const issue = await stack.startIssue({}, repo);
  const work = join(stack.agents.starts(issue.ref)[0].cwd, 'work.txt');
  writeFileSync(work, 'not committed');
  await issue.close();
  await until('the notice', () => issue.posted().some(({ body }) => body.includes('checkout was kept')));

  await issue.reopen();
  await issue.comment('the-loop start');
  await until('the second agent', () => stack.events('session.spawned', { work_item: issue.ref }).length === 2);
  expect(existsSync(work)).toBe(true);

  await issue.comment('the-loop cleanup');
  await stack.logged('session.closed', { work_item: issue.ref, reason: 'cleanup' });
  expect(existsSync(work)).toBe(false);
  expect(await stack.tmux.sessions()).not.toContain(`loop-github-acme-cloned-${issue.number}`);
});

test.concurrent('a repository that cannot be cloned is a give-up that names the checkout', async () => {
  const broken = stack.github.createRepo('acme/missing', { cloneUrl: join(stack.dir, 'nowhere.git') });
  const issue = broken.openIssue({ labels: ['the-loop: auto-execute'] });
  await issue.comment('the-loop start');
  expect((await until('the notice', () => issue.posted()[0])).body).toContain('checkout could not be prepared');
});

test('a start right behind a cleanup still gets a fresh checkout', async () => {
  const issue = await stack.startIssue({}, repo);
  const work = join(stack.agents.starts(issue.ref)[0].cwd, 'work.txt');
  writeFileSync(work, 'to be discarded');
  // Both are decided before the runner can act on the first.
  const server = Number((await stack.tmux.run('list-sessions', '-F', '#{pid}')).split('\n')[0]);
  await issue.comment('the-loop pause');
  process.kill(server, 'SIGSTOP');
  try {
    await issue.comment('held, so that the runner is stuck on its probe');
    await issue.comment('the-loop cleanup');
    const { comment } = await issue.comment('the-loop start');
    await stack.logged('control.command', { comment_id: comment.nodeId });
  } finally {
    process.kill(server, 'SIGCONT');
  }
  await until('the second agent', () => stack.agents.starts(issue.ref).length === 2);
  expect(existsSync(work)).toBe(false);
});
