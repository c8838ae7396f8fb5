import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { statePaths } from '../../../libs/runtime/state-paths.ts';
import { createOrigin } from '../../support/git.ts';
import { CAN_CONFINE } from '../../support/sandbox.ts';
import { createStack } from '../../support/stack.ts';
import { until } from '../../support/until.ts';
import { untilEnded } from '../../support/until-ended.ts';
import { startMockModel } from './mock-model.ts';

const PROGRAMS = fileURLToPath(new URL('../../../.cache/agents/node_modules/.bin', import.meta.url));
const KEY = 'made-up-key';

/** The whole environment of a real agent, besides HOME: a made-up key, and nowhere to go but the mock model. */
export function agentVariables(modelUrl: string) {
  if (!existsSync(join(PROGRAMS, 'claude'))) throw new Error('the agents are not installed; run `make test-agents`');
  return {
    PATH: `${PROGRAMS}${delimiter}${process.env.PATH}`,
    LANG: 'C.UTF-8',
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    MOCK_MODEL_KEY: KEY,
    HTTPS_PROXY: modelUrl,
    NO_PROXY: '127.0.0.1',
  };
}

/** A home in which both agents have been signed in, and trust nothing. */
export function furnishHome(home: string, modelUrl: string) {
  writeFileSync(
    join(home, '.claude.json'),
    JSON.stringify({ hasCompletedOnboarding: true, customApiKeyResponses: { approved: [KEY] } }),
  );
  mkdirSync(join(home, '.codex'), { recursive: true });
  const codex = [
    'model = "mock"',
    'model_provider = "mock"',
    'check_for_update_on_startup = false',
    `[model_providers.mock]\nname = "mock"\nbase_url = "${modelUrl}/v1"\nenv_key = "MOCK_MODEL_KEY"\nwire_api = "responses"\n`,
  ];
  writeFileSync(join(home, '.codex', 'config.toml'), codex.join('\n'));
}

export type AgentStack = Awaited<ReturnType<typeof startAgentStack>>;

/** The product with a real agent, on worktrees of a repository that ships permission grants. */
export async function startAgentStack(harness: string, routing = {}, config = {}) {
  const stack = await createAgentStack(harness, routing, config);
  await stack.start();
  return stack;
}

/** Not yet started. */
export async function createAgentStack(harness: string, routing = {}, config = {}) {
  const model = await startMockModel();
  const harnessArgs = { claude: ['--permission-mode', 'default'], codex: ['-a', 'on-request', '-s', 'read-only'] };
  const stack = await createStack({
    env: agentVariables(model.url),
    config: {
      ...config,
      routing: {
        defaultHarness: harness,
        spawnWorkdir: undefined,
        waitNoticeSeconds: 2,
        harnessArgs,
        sandbox: { enabled: CAN_CONFINE },
        ...routing,
      },
    },
  });
  furnishHome(stack.home, model.url);
  const files = { '.claude/settings.json': JSON.stringify({ permissions: { allow: ['Bash(cat:*)'] } }) };
  const repo = stack.github.createRepo('acme/agents', { cloneUrl: await createOrigin(stack.dir, { files }) });

  const name = async (issue) => (await stack.session(issue.ref)).tmuxTarget;
  const screen = async (issue) => stack.tmux.screen(await name(issue));
  /** Adds the pane and the session to the failure, which is what explains it. */
  const explained = (issue, waiting) =>
    waiting.catch(async (error) => {
      throw new Error(
        `${error.message}\n${JSON.stringify(await stack.session(issue.ref))}\n${await screen(issue).catch(String)}`,
      );
    });
  const sessionIs = (issue, what: string, condition) =>
    explained(
      issue,
      until(`${issue.ref} to be ${what}`, async () => condition((await stack.session(issue.ref)) ?? {}), 45_000),
    );
  const settled = (issue) => sessionIs(issue, 'idle', ({ state, queued }) => state === 'idle' && queued === 0);

  return {
    ...stack,
    model,
    repo,
    /** Where the agents of this stack keep `.claude` and `.codex`. */
    agentHomes(): string[] {
      const { homes } = statePaths(stack.stateRoot);
      return CAN_CONFINE ? readdirSync(homes).map((name) => join(homes, name)) : [stack.home];
    },
    screen,
    sessionIs,
    settled,
    heldFor: (issue, reason: string) =>
      sessionIs(issue, `held for ${reason}`, ({ held, queued }) => queued > 0 && held?.reason === reason),
    told: (issue, text: string) =>
      explained(
        issue,
        until(`the model to get "${text}"`, () => model.timesTold(text), 45_000),
      ),
    shows: (issue, pattern: RegExp) =>
      explained(
        issue,
        until(`the pane to show ${pattern}`, async () => pattern.test(await screen(issue))),
      ),
    /** As a person at the keyboard. */
    type: async (issue, ...keys: string[]) => stack.tmux.run('send-keys', '-t', `=${await name(issue)}:`, ...keys),
    /** Waits for the agent too, which goes on writing its files after the hang-up. */
    async killSession(issue) {
      const target = `=${await name(issue)}`;
      const pid = await stack.tmux.run('list-panes', '-t', `${target}:`, '-F', '#{pane_pid}');
      await stack.tmux.run('kill-session', '-t', target);
      await untilEnded(pid);
    },
    async close() {
      await stack.close().finally(model.close);
    },
  };
}
