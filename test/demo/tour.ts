import assert from 'node:assert/strict';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOrigin } from '../support/git.ts';
import type { IssueHandle } from '../support/github/issue-handle.ts';
import { LABEL, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { confirm, heading, quote, say } from './narrate.ts';

/** Narrates each scene, and throws unless it happened. Resolves with the issue whose agent is still running. */
export async function tour(stack: Stack, interrupted: Promise<never>): Promise<IssueHandle> {
  const wait = <T>(what: string, condition: () => T | Promise<T>) =>
    Promise.race([interrupted, until(what, condition)]);
  const posted = (on: IssueHandle, text: string) =>
    wait(`a comment with "${text}"`, () => on.posted().find(({ body }) => body.includes(text)));

  async function comment(on: IssueHandle, text: string): Promise<void> {
    say(`maintainer comments on #${on.number}: "${text}"`);
    const { status } = await on.comment(text);
    assert(status >= 200 && status < 300, `the webhook was answered with ${status}`);
  }

  const cloneUrl = await createOrigin(stack.dir, { files: { 'cart.js': 'export const tax = 0.2;\n' } });
  const repo = stack.github.createRepo('acme/cart', { cloneUrl, defaultBranch: 'trunk' });
  const issue = repo.openIssue({ title: 'The cart adds tax twice', labels: [LABEL] });

  heading('1. A comment starts an agent');
  await stack.start();
  say(`the-loop is running. Issue #${issue.number}, "The cart adds tax twice", has the label "${LABEL}".`);
  await comment(issue, 'the-loop start');
  await posted(issue, 'I got message 1.');
  const announcement = await posted(issue, 'attach -t');
  const { cwd, tmuxTarget } = await stack.session(issue.ref);
  assert(existsSync(join(cwd, 'cart.js')), `${cwd} is not a checkout of the repository`);
  quote('posted on the issue', announcement.body);
  confirm(`The agent runs in its own git checkout, ${cwd}`);

  heading('2. The next comment arrives in its pane');
  const first = 'Please add a test for the discount too.';
  await comment(issue, first);
  const answer = await posted(issue, 'I got message 2.');
  const screen = await stack.tmux.screen(tmuxTarget);
  assert(screen.includes(first), 'the pane does not show the comment');
  quote(`tmux pane ${tmuxTarget}`, screen.slice(screen.indexOf('[message 2]')).replace(/^(> *|\[ran .*)$/gm, ''));
  quote('posted on the issue', answer.body);
  confirm('The agent got it, and answered with `the-loop comment`.');

  heading('3. A crash loses nothing');
  const { pid } = (await stack.api('/status')).body.services[0];
  const [second, third] = ['Round to whole cents.', 'Then update the changelog.'];
  // Pausing makes sure that the comment is still undelivered at the moment of the kill.
  await comment(issue, 'the-loop pause');
  await wait('the pause', async () => (await stack.session(issue.ref)).status === 'paused');
  await comment(issue, second);
  process.kill(pid, 'SIGKILL');
  say(`kill -9 ${pid}: the daemon dies with that comment accepted but not delivered.`);
  assert(!stack.agents.text(issue.ref).includes(second), 'the comment was delivered during the pause');
  await wait('the daemon to be gone', async () => (await stack.cli(['status'])).exitCode === 1);
  say('the-loop start');
  await stack.start();
  await comment(issue, 'the-loop resume');
  await comment(issue, third);
  await wait('the last comment to arrive', () => stack.agents.text(issue.ref).includes(third));
  const arrived = stack.agents.text(issue.ref).match(new RegExp([first, second, third].join('|'), 'g'));
  assert.deepEqual(arrived, [first, second, third]);
  assert.equal(stack.agents.starts(issue.ref).length, 1, 'the agent was restarted');
  confirm('The same agent process has all three comments, once each and in order.');

  heading('4. When it cannot deliver, it says so');
  const broken = join(stack.logDir, 'broken');
  writeFileSync(broken, '');
  say('We break the agent program, so that a new one exits at once.');
  const other = repo.openIssue({ title: 'Receipts lack a date', labels: [LABEL] });
  await comment(other, 'the-loop start');
  const notice = await posted(other, 'gave up');
  rmSync(broken);
  quote('posted on the issue', notice.body);
  assert.equal(other.posted().filter(({ body }) => body.includes('gave up')).length, 1);
  confirm(`${stack.agents.failedStarts(other.ref).length} failed starts, one notice.`);
  return issue;
}
