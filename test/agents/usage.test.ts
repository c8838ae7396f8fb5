import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { until } from '../support/until.ts';
import { startAgentStack } from './support/real-agents.ts';

test.each(['claude', 'codex'])(
  '%s hibernates and wakes with its earlier turns, and its usage equals what the model reported',
  async (harness) => {
    const stack = await startAgentStack(harness, { hibernateAfterSeconds: 2 });
    onTestFinished(stack.close);
    const issue = await stack.startIssue({ body: 'The task.' }, stack.repo);
    const hibernated = () =>
      stack.sessionIs(issue, 'hibernated', ({ state, queued }) => state === 'hibernated' && queued === 0);
    for (const text of ['MOCK-RUN[cat README.md]', 'second round']) {
      await hibernated();
      expect((await stack.tmux.sessions()).filter((name) => name.startsWith('loop-'))).toEqual([]);
      await issue.comment(text);
      await stack.told(issue, text);
    }
    await hibernated();
    expect(stack.model.requests.at(-1).history).toMatch(/The task\.[\s\S]*README\.md[\s\S]*second round/);
    expect(stack.events('session.died')).toEqual([]);
    const log = async () => (await stack.cli(['sessions', 'log', '--full', issue.ref])).stdout;
    expect(await log()).toMatch(
      /^To the agent.*The task\..*^Agent.*^> \w+\n.*cat README\.md.*^< (result|failed).*second round.*^Agent/ms,
    );
    expect(await log()).not.toMatch(/<environment_context>|<system-reminder>/);

    const state = harness === 'claude' && CAN_CONFINE ? join(stack.agentHomes()[0], '.claude') : stack.home;
    const { projects = {} } = JSON.parse(readFileSync(join(state, '.claude.json'), 'utf8'));
    const cost = Math.max(...Object.values(projects).map(({ lastCost }) => lastCost ?? 0));
    // The runner's last reading reaches the dispatcher after the hibernation shows.
    const usage = await until('the usage', async () => {
      const recorded = (await stack.session(issue.ref)).usage;
      const hasCost = harness === 'codex' || recorded.costUsd > cost - 1e-9;
      return recorded.outputTokens >= stack.model.usage.outputTokens && recorded.turns >= 3 && hasCost && recorded;
    });
    expect(usage).toMatchObject({ ...stack.model.usage, turns: 3 });
    expect(usage.costUsd).toEqual(harness === 'codex' ? undefined : expect.closeTo(cost, 9));
  },
);

test("a cost limit pauses Claude Code while it runs, and the user's own status line still shows", async () => {
  const stack = await startAgentStack('claude', {}, { budgets: { perItem: { costUsd: 0.000_001 } } });
  onTestFinished(stack.close);
  mkdirSync(join(stack.home, '.claude'), { recursive: true });
  writeFileSync(
    join(stack.home, '.claude', 'settings.json'),
    JSON.stringify({ statusLine: { type: 'command', command: 'grep -o total_cost_usd' } }),
  );
  const issue = await stack.startIssue({}, stack.repo);
  await stack.logged('budget.exceeded', { work_item: issue.ref, measure: 'costUsd' });
  await stack.shows(issue, /total_cost_usd/);
});
