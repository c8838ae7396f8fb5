import { expect, onTestFinished, test } from 'vitest';
import { LABEL } from '../support/stack.ts';
import { startAgentStack } from './support/real-agents.ts';

test('one ticket goes from Claude Code to Codex, each on the model that was chosen, also after a resume', async () => {
  const stack = await startAgentStack('claude', {
    harnessArgs: { claude: ['--model', 'from-arguments'], codex: ['-m', 'from-arguments'] },
    choices: { models: { claude: ['claude-chosen'], codex: ['codex-chosen'] } },
  });
  onTestFinished(stack.close);
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  for (const agent of ['claude', 'codex']) {
    const before = stack.model.requests.length;
    await issue.comment(`the-loop start agent=${agent} model=${agent}-chosen`);
    await stack.told(issue, `model=${agent}-chosen`);
    await stack.settled(issue);
    await stack.killSession(issue);
    await issue.comment(`again, ${agent}`);
    await stack.told(issue, `again, ${agent}`);
    await stack.settled(issue);
    expect([...new Set(stack.model.requests.slice(before).map(({ model }) => model))]).toEqual([`${agent}-chosen`]);
    await issue.comment('the-loop stop');
  }
  expect(stack.events('session.respawned', { resumed: true }).map(({ harness }) => harness)).toEqual([
    'claude',
    'codex',
  ]);
});
