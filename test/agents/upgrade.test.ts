import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { buildRelease } from '../support/release.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { until } from '../support/until.ts';
import { createAgentStack } from './support/real-agents.ts';

test.skipIf(!CAN_CONFINE).each(['claude', 'codex'])(
  '%s, running under the last release in a dirty worktree, is resumed confined and loses nothing',
  async (harness) => {
    const program = await buildRelease();
    const harnessArgs = { claude: ['--permission-mode', 'default', '--allowedTools', 'Bash'], codex: ['-s', 'danger-full-access'] };
    const stack = await createAgentStack(harness, { sandbox: undefined, harnessArgs });
    onTestFinished(stack.close);
    const old = (...args) => execa(process.execPath, [program, ...args], { env: stack.env, extendEnv: false, cwd: stack.dir });
    const usageIsAll = (turns: number) =>
      stack.sessionIs(issue, 'metered', ({ usage }) => usage.outputTokens >= stack.model.usage.outputTokens && usage.turns >= turns);
    const secret = join(stack.home, 'private');
    writeFileSync(secret, 'the private file\n');

    await old('start');
    const issue = await stack.startIssue({ body: 'The task.' }, stack.repo);
    await issue.comment(`\`MOCK-RUN[echo more >>.claude/notes; git add -A; echo draft >draft.txt; cat ${secret}]\``);
    await stack.told(issue, 'the private file');
    await stack.settled(issue);
    await usageIsAll(2);
    const before = await stack.session(issue.ref);
    await old('stop');

    await stack.start();
    await stack.logged('session.respawned', { resumed: true });
    await stack.settled(issue);
    await issue.comment(`\`MOCK-RUN[git status --short; cat ${secret}]\``);
    await stack.told(issue, '?? draft.txt');
    await stack.settled(issue);
    const { history, news } = stack.model.requests.at(-1);
    expect(history).toMatch(/The task\.[\s\S]*the private file/);
    expect(news).toMatch(/A {2}\.claude\/notes[\s\S]*No such file/);
    await usageIsAll(3);
    const after = await stack.session(issue.ref);
    expect(after).toMatchObject({ harnessSessionId: before.harnessSessionId, usage: stack.model.usage });
    expect(readFileSync(join(after.cwd, 'draft.txt'), 'utf8')).toBe('draft\n');
    if (harness === 'claude') {
      const perAnswer = before.usage.costUsd / before.usage.outputTokens;
      expect(after.usage.costUsd).toBeLessThan(1.5 * perAnswer * after.usage.outputTokens);
    }

    // With the sandbox turned off again, the conversation comes back out.
    stack.configure({ routing: { sandbox: { enabled: false } } });
    await until('the new setting', () => stack.events('config.reloaded').length > 0);
    await stack.killSession(issue);
    await stack.sessionIs(issue, 'dead', ({ status }) => status === 'dead');
    await issue.comment('(outside again)');
    await stack.told(issue, '(outside again)');
    expect(stack.model.requests.at(-1).history).toMatch(/The task\.[\s\S]*\?\? draft\.txt/);
    await usageIsAll(4);
    expect((await stack.session(issue.ref)).usage).toMatchObject(stack.model.usage);
  },
);
