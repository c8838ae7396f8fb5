import { afterAll, expect, test } from 'vitest';
import { LABEL, startStack } from '../support/stack.ts';

// As `init --webhook` writes it.
const stack = await startStack({ config: { polling: { enabled: false, sources: [{ repos: ['acme/shop'] }] } } });
afterAll(() => stack.close());

test('a start written while we were down runs, in a listed repository and in one that only sent webhooks', async () => {
  const unlisted = stack.github.createRepo('acme/site');
  await unlisted.openIssue().label(LABEL);
  await stack.cli(['stop']);
  const issues = [stack.repo, unlisted].map((repo) => repo.openIssue({ labels: [LABEL] }));
  for (const issue of issues) await issue.comment('the-loop start', { webhook: false });

  await stack.start();
  for (const { ref } of issues) await stack.received(ref, 'the-loop start');
  expect(issues.map(({ ref }) => stack.agents.starts(ref).length)).toEqual([1, 1]);
});
