import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { buildRelease } from '../support/release.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';
import { createAgentStack } from './support/real-agents.ts';

test.skipIf(!CAN_CONFINE).each(['claude', 'codex'])(
  '%s, running under the last release in a dirty worktree, is resumed confined and loses nothing',
  async (harness) => {
    const program = await buildRelease();
    const harnessArgs = {
      claude: ['--permission-mode', 'default', '--allowedTools', 'Bash'],
      codex: ['-s', 'danger-full-access'],
    };
    const stack = await createAgentStack(harness, {
      sandbox: undefined,
      progress: undefined,
      harnessArgs,
      tmux: { socket: undefined, harnessKillGraceSeconds: 5 },
    });
    // So the user's default server, on which that release starts its agents, is one of this test.
    stack.env.TMUX_TMPDIR = stack.dir;
    const sockets = join(stack.dir, `tmux-${process.getuid()}`);
    mkdirSync(sockets, { mode: 0o700 });
    onTestFinished(async () => {
      await Promise.allSettled([old('stop'), stack.cli(['stop'])]);
      await Promise.all(readdirSync(sockets).map((name) => privateTmux(sockets, name).stop()));
      await stack.close();
    });
    const old = (...args) =>
      execa(process.execPath, [program, ...args], { env: stack.env, extendEnv: false, cwd: stack.dir });
    const usageIsAll = (turns: number) =>
      stack.sessionIs(
        issue,
        'metered',
        ({ usage }) => usage.outputTokens >= stack.model.usage.outputTokens && usage.turns >= turns,
      );
    const secret = join(stack.home, 'private');
    writeFileSync(secret, 'the private file\n');

    await old('start');
    const issue = await stack.startIssue({ body: 'The task.' }, stack.repo);
    await issue.comment(
      `\`MOCK-RUN[echo a >done; git add -A; git -c user.name=agent -c user.email=agent@example.com commit -qm Unpushed; echo b >staged; git add -A; echo draft >draft.txt; cat ${secret}]\``,
    );
    await stack.told(issue, 'the private file');
    await stack.settled(issue);
    await usageIsAll(2);
    if (harness === 'claude') await stack.sessionIs(issue, 'priced', ({ usage }) => usage.costUsd > 0);
    const before = await stack.session(issue.ref);
    await old('stop');

    await stack.start();
    await stack.logged('session.respawned', { resumed: true });
    await stack.settled(issue);
    await issue.comment(`\`MOCK-RUN[git status --short; git log -1 --format=%s; cat ${secret}]\``);
    await stack.told(issue, '?? draft.txt');
    await stack.settled(issue);
    const { history, news } = stack.model.requests.at(-1);
    expect(history).toMatch(/The task\.[\s\S]*the private file/);
    expect(news).toMatch(/A {2}staged.*Unpushed.*No such file/);
    await usageIsAll(3);
    const after = await stack.session(issue.ref);
    expect(after).toMatchObject({ harnessSessionId: before.harnessSessionId, usage: stack.model.usage });
    expect(readFileSync(join(after.cwd, 'draft.txt'), 'utf8')).toBe('draft\n');

    // With the sandbox turned off again, the conversation comes back out.
    stack.configure({ routing: { sandbox: { enabled: false }, hibernateAfterSeconds: 2 } });
    await stack.sessionIs(issue, 'hibernated', ({ state }) => state === 'hibernated');
    if (harness === 'claude') {
      const { projects } = JSON.parse(readFileSync(join(stack.agentHomes()[0], '.claude/.claude.json'), 'utf8'));
      const cost = Math.max(...Object.values(projects).map(({ lastCost }) => lastCost ?? 0));
      const { usage } = await until('the cost', async () => {
        const session = await stack.session(issue.ref);
        return session.usage.costUsd > cost - 1e-9 && session;
      });
      expect([usage.costUsd, cost > before.usage.costUsd]).toEqual([expect.closeTo(cost, 9), true]);
    }
    await issue.comment('(outside again)');
    await stack.told(issue, '(outside again)');
    expect(stack.model.requests.at(-1).history).toMatch(/The task\.[\s\S]*\?\? draft\.txt/);
    await usageIsAll(4);
    expect((await stack.session(issue.ref)).usage).toMatchObject(stack.model.usage);
  },
);
