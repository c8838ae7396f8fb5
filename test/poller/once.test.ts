import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createStack, LABEL } from '../support/stack.ts';

const polling = { sources: [{ repos: ['acme/gone', 'acme/shop'] }] };
const stack = await createStack({ config: { polling } });
afterAll(() => stack.close());
const poll = (...flags) => stack.cli(['poll', '--once', ...flags]);
const issue = stack.repo.openIssue({ labels: [LABEL], at: Date.now() - 60_000 });

test('a missing repository is named, and the others are polled without their old comments', async () => {
  await issue.comment('old talk', { at: Date.now() - 50_000 });
  await issue.comment('the-loop start', { at: Date.now() - 40_000 });
  const { stdout, stderr, exitCode } = await poll();
  expect([stdout, stderr, exitCode]).toEqual([
    expect.stringContaining(' 1 new event.'),
    expect.stringContaining('acme/gone'),
    1,
  ]);
});

test.skipIf(stack.redis)('after Redis has lost its data, an old start runs only on request', async () => {
  rmSync(join(stack.stateRoot, 'redis'), { recursive: true });
  expect((await poll()).stdout).toContain(' 0 new events');
  expect((await poll('--replay-starts')).stdout).toContain(' 1 new event.');
});
