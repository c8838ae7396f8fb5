import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

test.each([
  ['leaves, with its paste echoed by the kernel', 'exit 0', 'sane'],
  ['leaves without a word', 'exit 0', 'raw -echo'],
  ['is killed', 'kill -KILL $$', 'raw -echo'],
])('when an agent without hooks %s, the ticket is told what may be unread', async (_, ending, mode) => {
  const script = `stty ${mode}; echo '> '; until [ -e end ]; do sleep 0.05; done; ${ending}`;
  const scripted = { command: 'sh', args: ['-c', script, '{promptFile}'], resumeArgs: undefined };
  const stack = await startStack({ config: { routing: { harnesses: { scripted } } } });
  onTestFinished(() => stack.close());
  const issue = await stack.startIssue();
  await stack.logged('session.announced');
  const links = [];
  for (const text of ['private one', 'private two']) {
    const { comment } = await issue.comment(text);
    await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
    links.push(`- ${comment.url}`);
  }
  writeFileSync(join(stack.workdir, 'end'), '');
  const { body } = await until('the notice', () => issue.posted()[1]);
  expect(body).toMatch(/has ended.*may be unread/);
  expect(body).toContain(links.join('\n'));
  expect(body).not.toContain('private');
});
