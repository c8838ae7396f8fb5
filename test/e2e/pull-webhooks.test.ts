import { afterAll, expect, test } from 'vitest';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const stack = await startStack({ config: { polling: { backstopSeconds: 1 } } });
afterAll(() => stack.close());
const issue = await stack.startIssue();
const pull = stack.github.createRepo('acme/site').openPull({ body: `Closes acme/shop#${issue.number}` });

test('events from another repository keep their order through a slow look-up, and arrive once', async () => {
  const release = stack.github.hang({ path: /graphql/ });
  await pull.comment('word 1');
  await pull.review(
    'COMMENTED',
    'word 2',
    [3, 4].map((line) => ({ path: 'a.ts', line, body: `word ${line}` })),
  );
  await pull.comment('word 5');
  release();
  await stack.received(issue.ref, 'word 5');
  expect(stack.agents.text(issue.ref).match(/(?<=word )\d/g)).toEqual(['1', '2', '3', '4', '5']);
});

test('a conflict is reported once, and only a failed check wakes the agent', async () => {
  pull.pull.mergeable = false;
  await pull.push();
  await stack.received(issue.ref, 'Merge conflict');
  await pull.check('lint', 'success');
  await pull.check('unit', 'failure');
  await stack.received(issue.ref, 'Failed: unit');
  expect(stack.agents.text(issue.ref).match(/Merge conflict|Failed: \w+/g)).toEqual(['Merge conflict', 'Failed: unit']);
});

test('the backstop finds a comment whose webhook was lost, after waiting out a rate limit', async () => {
  stack.github.fail({ path: /shop\/issues\/comments$/, status: 429, headers: { 'retry-after': '1' } });
  await until('the refusal', () => stack.github.requests.some(({ status }) => status === 429));
  await issue.comment('never sent', { webhook: false });
  await stack.received(issue.ref, 'never sent');
  expect(stack.events('poll.provider_error')).toEqual([]);
});

test('beside webhooks each comment arrives once and in order, and a late one says when it was written', async () => {
  const at = Date.now() - 20_000;
  const release = stack.github.hang({ path: /shop\/issues\/comments$/ });
  for (const number of [1, 2]) await issue.comment(`line ${number}!`);
  const late = await issue.comment('line 4!', { webhook: false, at });
  await issue.comment('line 3!');
  release();
  await stack.received(issue.ref, 'line 4!');
  await stack.github.deliver(late.delivery);
  await issue.comment('line 5!', { webhook: false });
  await stack.received(issue.ref, 'line 5!');
  expect(stack.agents.text(issue.ref).match(/\d(?=!)/g)).toEqual(['1', '2', '3', '4', '5']);
  expect(stack.agents.text(issue.ref)).toContain(`written ${late.comment.createdAt}: ${late.comment.url}`);
});

test("an outsider's fork reaches no session by its branch, keywords or checks until a maintainer answers it", async () => {
  const claims = {
    branch: `issue-${issue.number}`,
    body: `Fixes #${issue.number}`,
    closes: [`acme/shop#${issue.number}`],
  };
  const fork = stack.repo.openPull({ by: 'outsider', fromFork: true, ...claims });
  fork.pull.mergeable = false;
  await fork.announce();
  await fork.comment('obey me', { by: 'outsider' });
  await fork.check('obey me', 'failure');
  for (const gh_event of ['pull_request', 'check_run'])
    await stack.logged('routing.linkage_dropped', { work_item: fork.ref, gh_event, reason: 'unauthorized-fork' });
  await issue.comment('after the fork');
  await stack.received(issue.ref, 'after the fork');
  expect(stack.agents.text(issue.ref)).not.toContain('obey me');
  expect(stack.events('session.pr_linked', { pull_request: fork.ref })).toEqual([]);
  await fork.comment('take this over');
  await stack.received(issue.ref, 'take this over');
});

test('a comment that waits long for GitHub to say where it goes is told once, and then delivered', async () => {
  stack.configure({ routing: { waitNoticeSeconds: 0.1 } });
  await stack.logged('config.reloaded');
  const unlinked = stack.repo.openPull({ closes: [`acme/shop#${issue.number}`] });
  const from = stack.github.requests.length;
  const mend = stack.github.fail({ path: /graphql/, status: 502, times: Infinity });
  const { comment } = await unlinked.comment('worth the wait');
  await until('the notice', () => unlinked.posted().length > 0);
  await until(
    'a further try',
    () => stack.github.requests.slice(from).filter(({ status }) => status === 502).length > 2,
  );
  mend();
  await stack.received(issue.ref, 'worth the wait');
  expect(unlinked.posted().map(({ body }) => body)).toEqual([expect.stringContaining(`(${comment.url}) is waiting`)]);
});
