import { afterAll, expect, test } from 'vitest';
import { startStack } from '../support/stack.ts';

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
  await issue.comment('never sent', { webhook: false });
  await stack.received(issue.ref, 'never sent');
  expect(stack.github.requests.some(({ status }) => status === 429)).toBe(true);
  expect(stack.events('poll.provider_error')).toEqual([]);
});
