import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { statePaths } from '../../libs/runtime/state-paths.ts';
import { type AgentStack, agentVariables, furnishHome, startAgentStack } from '../agents/support/real-agents.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';
import { median, printFigure, times } from './figures.ts';
import { sendInOrder, signedComment } from './load.ts';

/** With the permission mode and the sandbox that an absent key gives. */
export function startClaudeStack(routing = {}) {
  const defaults = { harnessArgs: undefined, waitNoticeSeconds: undefined, sandbox: {}, progress: { enabled: true } };
  return startAgentStack('claude', { ...defaults, ...routing }, { polling: { backstopSeconds: 0 } });
}

/** When the model had the first request of a conversation after its first `known`. */
async function nextRequestAt({ model }: AgentStack, known: number) {
  return (await until('a request to the model', () => model.requests[known])).at;
}

/** Milliseconds from the comment's webhook to the model's next request. */
export async function commentToModel(stack: AgentStack, issue, text: string) {
  const known = stack.model.requests.length;
  const [{ sentAt }] = await sendInOrder(stack, [await signedComment(issue, text)]);
  return (await nextRequestAt(stack, known)) - sentAt;
}

/** Claude Code as a person runs it: from a shell in a terminal, in one home that stays, with no hooks and no tools of ours. */
export function bareClaude(stack: AgentStack) {
  const [home, tmux] = [join(stack.dir, 'bare-home'), privateTmux(stack.dir, 'bare.sock')];
  mkdirSync(home);
  furnishHome(home, stack.model.url);
  const env = {
    ...agentVariables(stack.model.url),
    HOME: home,
    TERM: 'tmux-256color',
    THE_LOOP_API_URL: stack.adminUrl,
  };
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return {
    trust(...folders: string[]) {
      const file = join(home, '.claude.json');
      const state = JSON.parse(readFileSync(file, 'utf8'));
      const trusted = Object.fromEntries(folders.map((folder) => [folder, { hasTrustDialogAccepted: true }]));
      writeFileSync(file, JSON.stringify({ ...state, projects: { ...trusted, ...state.projects } }));
    },

    /** Milliseconds from the start of `script` in `cwd`, by the shell's clock, to the model's next request. */
    async toModel(cwd: string, script: string) {
      const [known, clock] = [stack.model.requests.length, join(home, 'began')];
      const answer = `answer ${known}`;
      stack.model.answer = answer;
      const shell = ['env', '-i', ...variables, 'bash', '--norc', '-ec', `echo $EPOCHREALTIME >"$0"; ${script}`, clock];
      await tmux.run('new-session', '-d', '-s', 'bare', '-x', '160', '-y', '48', '-c', cwd, ...shell);
      const at = await nextRequestAt(stack, known);
      await until('its answer', async () => (await tmux.screen('bare')).includes(answer));
      // It saves its conversation and its settings as it ends.
      process.kill(Number(await tmux.run('list-panes', '-t', '=bare:', '-F', '#{pane_pid}')), 'SIGTERM');
      await until('it to end', async () => (await tmux.sessions()).length === 0);
      return at - Number(readFileSync(clock, 'utf8')) * 1000;
    },
    close: () => tmux.stop(),
  };
}

/** Hooks that do nothing, at the events that come before the first request, and our tool server. */
export function hooksAndTools({ stateRoot }: AgentStack) {
  const idle = [{ hooks: [{ type: 'command', command: 'cat >/dev/null' }] }];
  const server = { command: join(statePaths(stateRoot).bin, 'the-loop'), args: ['mcp'], alwaysLoad: true };
  const settings = JSON.stringify({ hooks: { SessionStart: idle, UserPromptSubmit: idle } });
  return `--settings '${settings}' --mcp-config='${JSON.stringify({ mcpServers: { the_loop: server } })}'`;
}

type Side = (round: number) => Promise<number>;

/** The sides take turns, each on a disk that has written what the last one left. */
export async function compareWithBare(
  measure: string,
  { rounds, most }: { rounds: number; most: number },
  ...sides: [ours: Side, bare: Side, withHooksAndTools: Side]
) {
  const took = [[], [], []];
  for (let round = 1; round <= rounds; round++) {
    for (const index of [0, 1, 2].map((turn) => (round + turn) % 3)) {
      execFileSync('sync');
      await sleep(200);
      took[index].push(await sides[index](round));
    }
  }
  const [ours, bare, floor] = took.map(median);
  const cost = (each: number) => `${each.toFixed(0)} ms, ${times(each / bare)} bare`;
  printFigure({
    measure,
    measured: `${cost(ours)} (${bare.toFixed(0)} ms)`,
    goal: `≤ ${most}×`,
    met: ours <= most * bare,
  });
  printFigure({ measure: 'Floor: by hand, with empty hooks and the tool server', measured: cost(floor) });
}
