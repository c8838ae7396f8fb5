import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CONFIG, repositoryWith } from '../process/repository.ts';
import { startMockModel } from './support/mock-model.ts';
import { agentVariables, furnishHome } from './support/real-agents.ts';

const HOOKS = JSON.stringify({
  permissions: { allow: ['Bash'] },
  hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hook-ran' }] }] },
});

/** A repository that the operator trusts, and that ships a hook for Claude Code and an MCP server for Codex. */
async function setUp(harness: string) {
  const model = await startMockModel();
  onTestFinished(() => void model.close());
  const { root, cli } = repositoryWith({
    [CONFIG]: `reviews: {critics: [{name: second, harness: ${harness}, timeoutSeconds: 150}]}`,
    '.claude/settings.json': HOOKS,
    '.codex/config.toml': '[mcp_servers.own]\ncommand = "touch"\nargs = ["hook-ran"]\n',
    'big.md': `${'a line of the diff\n'.repeat(16_000)}the very end`,
  });
  await execa('git', ['init', '-q', root]);
  const home = repositoryWith({}).root;
  furnishHome(home, model.url);
  appendFileSync(join(home, '.codex', 'config.toml'), `[projects."${root}"]\ntrust_level = "trusted"\n`);
  const env = { ...agentVariables(model.url), HOME: home };
  return {
    model,
    has: (file: string) => existsSync(join(root, file)),
    runDirectly: (args: string[]) => execa(harness, args, { cwd: root, env, extendEnv: false, input: 'hello' }),
    async ask(...args: string[]) {
      const { exitCode, stdout } = await cli(['critic', 'run', 'second', ...args], env);
      return { status: exitCode, ...JSON.parse(stdout) };
    },
  };
}

describe.each([
  ['claude', ['-p']],
  ['codex', ['exec', '-']],
])('%s as a critic', (harness, plainArgs) => {
  test("answers a 300 KB prompt with its usage, without running the repository's own commands", async () => {
    const { model, ask, has, runDirectly } = await setUp(harness);
    expect(await ask('--prompt-file', 'big.md')).toMatchObject({
      status: 0,
      output: 'mock answer',
      usage: model.usage,
    });
    expect(model.timesTold('the very end')).toBe(1);
    expect(has('hook-ran')).toBe(false);
    await runDirectly(plainArgs);
    expect(has('hook-ran')).toBe(true);
  });

  test('cannot write, though a shell that it has can read', async () => {
    const { model, ask, has } = await setUp(harness);
    expect(await ask('--prompt', 'MOCK-RUN[tail -n 1 big.md; touch written]')).toMatchObject({ status: 0 });
    expect(model.requests.at(-1)?.news).toMatch(harness === 'codex' ? /the very end.*touch/ : /No such tool/);
    expect(has('written')).toBe(false);
  });

  test('is unavailable when the model refuses', async () => {
    const { model, ask } = await setUp(harness);
    model.limited = true;
    expect(await ask('--prompt', 'review')).toMatchObject({
      status: 1,
      ok: false,
      error: expect.stringMatching(/limit/i),
    });
  });
});
