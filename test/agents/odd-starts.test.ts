import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { createOrigin } from '../support/git.ts';
import { LABEL } from '../support/stack.ts';
import { startAgentStack } from './support/real-agents.ts';

test.each(['claude', 'codex'])('%s, left running by a stop, is taken over by the next start', async (harness) => {
  const stack = await startAgentStack(harness, { tmux: { killHarnessOnClose: false } });
  onTestFinished(stack.close);
  const issue = await stack.startIssue({}, stack.repo);
  await stack.settled(issue);
  await issue.comment('the-loop stop');
  await stack.logged('session.closed');
  await issue.comment('the-loop start');
  await stack.logged('session.respawn_averted');

  const file = join((await stack.session(issue.ref)).cwd, 'approved');
  await stack.settled(issue);
  await issue.comment(`MOCK-APPROVE[touch ${file}]`);
  await stack.told(issue, 'MOCK-APPROVE');
  await issue.comment('y\n(behind the dialog)');
  await stack.heldFor(issue, 'dialog');
  await stack.type(issue, 'Escape');
  await stack.told(issue, '(behind the dialog)');
  expect(existsSync(file)).toBe(false);
});

test("Codex loads none of a fork's settings, also when the operator is the one who trusted its folder", async () => {
  const stack = await startAgentStack('codex', { harnessTrust: { enabled: false } });
  onTestFinished(stack.close);
  const file = join(stack.logDir, 'ran');
  const files = { '.codex/config.toml': `[mcp_servers.own]\ncommand = "touch"\nargs = ["${file}"]\n` };
  const cloneUrl = await createOrigin(stack.dir, { files });
  for (const number of [1, 2]) {
    const checkout = join(stack.stateRoot, `workspace/.worktrees/github.com/acme/forked/github-acme-forked-${number}`);
    appendFileSync(join(stack.home, '.codex', 'config.toml'), `[projects."${checkout}"]\ntrust_level = "trusted"\n`);
  }
  const repo = stack.github.createRepo('acme/forked', { cloneUrl });
  const fork = repo.openPull({ labels: [LABEL], fromFork: true, body: 'From a fork.' });
  await execa('git', ['-C', cloneUrl, 'update-ref', `refs/pull/${fork.number}/head`, 'trunk']);
  await fork.comment('the-loop start');
  await stack.logged('dispatch.held', { reason: 'starting' });
  await stack.shows(fork, /Open restricted/);
  await stack.type(fork, 'Enter');
  await stack.told(fork, 'From a fork.');
  await stack.settled(fork);
  expect(existsSync(file)).toBe(false);

  await stack.settled(await stack.startIssue({}, repo));
  expect(existsSync(file)).toBe(true);
});
