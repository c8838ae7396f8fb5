import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { execa } from 'execa';
import { teach } from '../support/agent/hooked-harness.ts';
import { createOrigin } from '../support/git.ts';
import type { IssueHandle } from '../support/github/issue-handle.ts';
import { LABEL, type Stack } from '../support/stack.ts';
import { watch, watchIssue } from '../support/ticket.ts';
import { until } from '../support/until.ts';
import { confirm, heading, quote, say } from './narrate.ts';

const commit = (code: string, message: string) => ({ run: `echo '${code}' > cart.js && git commit -qam '${message}'` });
const plan = (...statuses: string[]) => ({
  plan: ['Add the tax once', 'Open a pull request'].map((content, at) => ({ content, status: statuses[at] })),
});

/** Narrates each scene, and throws unless it happened. Resolves with the repository. */
export async function tour(stack: Stack, interrupted: Promise<never>): Promise<Stack['repo']> {
  const unlessInterrupted = <T>(waiting: Promise<T>) => Promise.race([interrupted, waiting]);
  const wait = <T>(what: string, condition: () => T | Promise<T>) => unlessInterrupted(until(what, condition));
  const show = async (where: string, waiting: Promise<string>) => quote(where, await unlessInterrupted(waiting));
  const lesson = (phrase: string, ...steps) => teach(stack.logDir, phrase, ...steps);

  async function comment(on: IssueHandle, text: string): Promise<void> {
    say(`maintainer comments on #${on.number}: "${text}"`);
    const { status } = await on.comment(text);
    assert(status >= 200 && status < 300, `the webhook was answered with ${status}`);
  }

  const cloneUrl = await createOrigin(stack.dir, {
    files: { 'cart.js': 'export const total = (net) => net * 1.2 * 1.2;\n' },
  });
  const repo = stack.github.createRepo('acme/cart', { cloneUrl, defaultBranch: 'trunk' });
  const title = lesson(
    'The cart adds tax twice',
    plan('in_progress', 'pending'),
    commit('export const total = (net) => net * 1.2;', 'Add the tax once'),
    { run: "the-loop pr --title 'Add the tax once' --body 'The total was multiplied by the rate twice.'" },
    plan('completed', 'completed'),
    { say: 'The rate was applied twice. The fix is up for review.' },
  );
  const issue = repo.openIssue({ title, labels: [LABEL] });
  const ticket = watchIssue(issue);

  heading('1. One comment, and a pull request arrives');
  await stack.start();
  say(`the-loop is running. Issue #${issue.number}, "${title}", has the label "${LABEL}".`);
  await comment(issue, 'the-loop start');
  await show('posted on the issue', ticket.shows('up for review'));
  const [pull] = repo.pulls;
  quote(`pull request #${pull.number}, "${pull.title}"`, pull.body);
  await show('the status comment, which is edited in place', ticket.status(/\[x\] Open a pull request/));
  const { cwd, tmuxTarget } = await stack.session(issue.ref);
  confirm(`The agent works in tmux (${tmuxTarget}), in its own checkout, with no login of the code host.`);

  heading('2. A review is answered in its thread');
  const question = lesson('Is the rate right for books?', { say: 'Yes: this shop has one rate for all goods.' });
  say(`maintainer reviews line 1 of cart.js: "${question}"`);
  await pull.review('COMMENTED', '', [{ path: 'cart.js', line: 1, body: question }]);
  const replies = () => pull.pull.reviews.flatMap(({ inline }) => inline.map(({ said }) => said.body));
  await show('posted in the thread', watch(replies).shows('one rate'));

  heading('3. A failed check leads to a second push');
  const rounding = commit('export const total = (net) => Math.round(net * 120) / 100;', 'Round to cents');
  const check = lesson('whole-cents', rounding, { run: 'git push -q' }, { say: 'Totals are rounded to cents now.' });
  say(`The check "${check}" fails.`);
  await pull.check(check, 'failure');
  await show('posted on the pull request', watchIssue(pull).shows('rounded to cents'));
  const { stdout: commits } = await execa('git', ['-C', cloneUrl, 'log', '--format=%s', `trunk..${pull.pull.branch}`]);
  assert.deepEqual(commits.split('\n'), ['Round to cents', 'Add the tax once']);
  confirm('The branch has both commits.');

  heading('4. A request is answered on the ticket, even across a crash');
  await comment(issue, lesson('Please tag it as well.', { approve: 'git tag tax-once' }, { say: 'It is tagged.' }));
  const code = await unlessInterrupted(ticket.request('git tag tax-once'));
  await show('posted on the issue', ticket.shows('git tag tax-once'));
  const { pid } = (await stack.api('/status')).body.services[0];
  process.kill(pid, 'SIGKILL');
  say(`kill -9 ${pid}: the-loop dies while the agent waits. \`the-loop start\` brings it back.`);
  await wait('the daemon to be gone', async () => (await stack.cli(['status'])).exitCode === 1);
  await stack.start();
  const tagged = () => stack.agents.runs(issue.ref).filter(({ argv }) => argv.includes('git tag tax-once')).length;
  assert.equal(tagged(), 0, 'the command ran before it was allowed');
  await comment(issue, `the-loop allow ${code}`);
  await show('posted on the issue', ticket.shows('It is tagged.'));
  assert.deepEqual([tagged(), stack.agents.starts(issue.ref).length], [1, 1]);
  confirm('The same agent process ran it once, and only after the answer.');

  heading('5. A person merges');
  await pull.check(check, 'success');
  await unlessInterrupted(ticket.status('(checks: 1 passed)'));
  say(`maintainer merges #${pull.number}, which closes #${issue.number}.`);
  await pull.merge();
  await issue.close();
  await show('the status comment', ticket.status('**Summary:**'));
  await wait('the clean-up', () => !existsSync(cwd));
  assert.equal(repo.pulls.length, 1);
  confirm('The agent has ended, and its checkout is cleared away.');
  return repo;
}
