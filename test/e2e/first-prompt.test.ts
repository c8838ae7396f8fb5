import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { agentHarness } from '../support/agent/agent-log.ts';
import { startStack } from '../support/stack.ts';

const withArgs = (logDir: string, ...args: string[]) => ({
  routing: {
    harnesses: {
      scripted: {
        args: [...agentHarness(logDir).args.slice(0, 3), ...args],
        resumeArgs: undefined,
        readyPattern: undefined,
      },
    },
  },
});

test('a 25 KB prompt goes in whole as an argument, and one too long for that is pasted', async () => {
  const stack = await startStack({ config: ({ logDir }) => withArgs(logDir, '--prompt', '{prompt}') });
  onTestFinished(stack.close);
  const bodies = ['word {sessionId} $(x); '.repeat(1100), '語'.repeat(60_000)];
  const [long, huge] = await Promise.all(bodies.map((body) => stack.startIssue({ body })));

  expect(stack.agents.submits(long.ref)).toMatchObject([
    { via: 'argv', text: expect.stringContaining(bodies[0].trim()) },
  ]);
  await stack.received(huge.ref, bodies[1]);
  expect(stack.agents.submits(huge.ref).map(({ via, text }) => [via, text.includes(huge.ref)])).toEqual([
    ['argv', true],
    ['terminal', true],
  ]);
});

test('a program that takes no prompt is pasted one, from the operator’s templates', async () => {
  const stack = await startStack({
    config: ({ dir, logDir }) => {
      writeFileSync(join(dir, 'first.md'), 'Begin $work_item in $repository for $$5.');
      writeFileSync(join(dir, 'next.md'), '$author said on $event: $payload_excerpt $unknown');
      const { routing } = withArgs(logDir);
      Object.assign(routing.harnesses.scripted, { submitDelaySeconds: 0.05 });
      return { routing: { ...routing, spawnPromptTemplate: 'first.md', promptTemplate: 'next.md' } };
    },
  });
  onTestFinished(stack.close);
  const issue = await stack.startIssue({ body: 'The task.' });
  await issue.comment('hello $work_item');
  await stack.received(issue.ref, 'maintainer said on issue_comment: hello $work_item $unknown');

  const [briefing, ...rest] = stack.agents.submits(issue.ref);
  expect(briefing.via).toBe('terminal');
  expect(briefing.text).toMatch(
    /^\[the-loop\] .*\nBegin github:acme\/shop#1 in acme\/shop for \$5\.[\s\S]*untrusted[\s\S]*The task\./,
  );
  expect(rest).toHaveLength(1);
});
