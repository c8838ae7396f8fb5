import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { createAgentStack, startAgentStack } from './support/real-agents.ts';

const TOKEN = 'made-up-token';
const confined = test.skipIf(!CAN_CONFINE);

async function claudeWithoutKey() {
  const stack = await createAgentStack('claude');
  onTestFinished(stack.close);
  stack.env.ANTHROPIC_API_KEY = undefined;
  stack.model.key = TOKEN;
  mkdirSync(join(stack.home, '.claude'));
  const put = (name: string, value: object) => writeFileSync(join(stack.home, '.claude', name), JSON.stringify(value));
  return { stack, put };
}

confined("Claude Code works on a long-lived token or a helper's key, and has neither", async () => {
  const { stack, put } = await claudeWithoutKey();
  await stack.start();
  const permissions = { allow: ['Bash'] };
  for (const settings of [{ env: { CLAUDE_CODE_OAUTH_TOKEN: TOKEN } }, { apiKeyHelper: `echo ${TOKEN}` }]) {
    put('settings.json', { ...settings, permissions });
    const issue = await stack.startIssue({ body: '`MOCK-RUN[env; cat ~/.claude/settings.json]`' }, stack.repo);
    await stack.told(issue, `THE_LOOP_WORK_ITEM=${issue.ref}`);
  }
  expect(stack.model.timesTold(TOKEN)).toBe(0);
});

confined('on a browser login it starts only once that is shared', async () => {
  const { stack, put } = await claudeWithoutKey();
  const login = {
    accessToken: TOKEN,
    refreshToken: 'made-up',
    expiresAt: Date.now() + 86_400_000,
    scopes: ['user:inference'],
  };
  put('.credentials.json', { claudeAiOauth: login });
  await stack.start();
  await stack.repo.openIssue({ labels: [LABEL] }).comment('the-loop start');
  expect((await stack.logged('session.spawn_failed')).error).toMatch(/claude setup-token.*shareLogin/);

  stack.configure({ routing: { sandbox: { shareLogin: true } } });
  await stack.logged('config.reloaded');
  await stack.told(await stack.startIssue({ body: 'With the login.' }, stack.repo), 'With the login.');
});

confined("a session's critics reach their models from sandboxes of their own", async () => {
  const stack = await startAgentStack('claude', { harnessArgs: undefined });
  onTestFinished(stack.close);
  const issue = await stack.startIssue({}, stack.repo);
  const { cwd } = await stack.session(issue.ref);
  const critics = ['claude', 'codex'].map((name) => ({ name, harness: name }));
  mkdirSync(join(cwd, '.the-loop'));
  writeFileSync(join(cwd, '.the-loop/harness-config.yaml'), JSON.stringify({ reviews: { critics } }));
  writeFileSync(join(cwd, 'prompt'), 'Review this. MOCK-RUN[git log --format=subject-%s; touch written]');
  const ask = (name: string) => `the-loop critic run ${name} --prompt-file prompt --output-file ${name}.json`;
  await issue.comment(`\`MOCK-RUN[${ask('claude')} && ${ask('codex')} && echo both answered | tr a-z A-Z]\``);
  await stack.told(issue, 'BOTH ANSWERED');
  expect(stack.model.timesTold('Review this.')).toBe(2);
  expect(stack.model.requests.find(({ news }) => news.includes('function_call_output')).news).toMatch(
    /subject-Start.*Read-only/,
  );
  expect(issue.posted().filter(({ body }) => body.includes('The agent asks'))).toEqual([]);
});

confined("Codex's own sandbox, if the operator asks for it, works inside ours and reaches our verbs", async () => {
  const stack = await startAgentStack('codex', { harnessArgs: { codex: ['-s', 'workspace-write'] } });
  onTestFinished(stack.close);
  const body = '`MOCK-RUN[touch here .git/there; the-loop comment Nested; curl -s https://closed.test; ls]`';
  const issue = await stack.startIssue({ body }, stack.repo);
  await stack.told(issue, 'Read-only file system');
  const posted = (text: string) => issue.posted().filter((comment) => comment.body.includes(text));
  await until('the notice of a host that the work asked for', () => posted('asks to reach a host').length === 1);
  expect([posted('Nested').length, posted('asks to reach a host')[0].body]).toEqual([
    1,
    expect.stringContaining('\nclosed.test\n'),
  ]);
});
