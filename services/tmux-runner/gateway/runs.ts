import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { agentOf } from '../../../libs/domain/session-state.ts';
import { adminUrl } from '../../../libs/runtime/installation.ts';
import { statePaths } from '../../../libs/runtime/state-paths.ts';
import { AgentFolder } from '../../../libs/sandbox/agent-files.ts';
import type { RunPolicy } from '../../../libs/sandbox/gateway/policy.ts';
import { readPolicy, writePolicy } from '../../../libs/sandbox/gateway/policy.ts';
import type { Grant } from '../../../libs/sandbox/types.ts';
import type { Pass, Runner } from '../runner.ts';
import { homeOf, sandboxProblem, type Whose } from '../session/confine.ts';
import type { Errand } from './on-machine.ts';

/** The runner's routes that each may call. */
const ROUTES_FOR: Record<RunPolicy['purpose'], string[]> = {
  agent: ['git', 'critic'],
  shell: ['git', 'critic'],
  command: ['git'],
  critic: [],
};

interface Run {
  runId: string;
  purpose: RunPolicy['purpose'];
  cwd: string;
  /** Unless it is the work item's. */
  home?: string;
  /** Whose settings and model it gets. */
  harness?: string;
  trusted?: readonly string[];
  /** The one that it resumes. */
  conversationId?: string;
  /** Of the token with which it may call our verbs. */
  tokenHash?: string;
  grantedHosts?: string[];
}

export function newRunId(): string {
  return randomBytes(6).toString('hex');
}

export function verbsUrl({ env, config }: Runner): string {
  return env.THE_LOOP_API_URL || adminUrl(config());
}

function settingsOf({ settings }: Whose): Errand['settings'] {
  const { sandbox, passEnv, harnesses, harnessArgs, harnessTrust } = settings;
  return { sandbox, passEnv, harnesses, harnessArgs, harnessTrust };
}

/** Furnishes a run's home and opens its way out, until `runner.gateway.close(runId)`. With the sandbox off it needs neither. */
export async function openRun(whose: Whose, run: Run): Promise<Grant> {
  const { runner, itemId } = whose;
  const { gateway } = runner;
  const { runId, purpose, cwd, home = homeOf(whose), harness = '', trusted = [], conversationId, tokenHash } = run;
  const about = { settings: settingsOf(whose), harness, home };
  if (!whose.settings.sandbox.enabled) {
    // The conversation may have begun in a sandbox.
    if (conversationId && existsSync(home)) await gateway.onMachine({ kind: 'carry-out', ...about, conversationId });
    return {};
  }
  const cannotConfine = await sandboxProblem(whose);
  if (cannotConfine) throw new Error(cannotConfine);
  const verbs = tokenHash ? { url: verbsUrl(runner), tokenHash } : undefined;
  const policy = {
    runner: runner.name,
    itemId,
    purpose,
    verbs,
    routes: ROUTES_FOR[purpose],
    grantedHosts: run.grantedHosts,
  };
  try {
    const { bin } = statePaths(runner.config().state.root);
    const errand = { ...about, bin, folder: gateway.folder, runId, cwd, trusted, conversationId, policy };
    const { grant, problem } = await gateway.onMachine({ kind: 'open-run', ...errand });
    if (!grant) throw new Error(problem);
    await gateway.serveRuns();
    return grant;
  } catch (error) {
    gateway.close(runId);
    throw error;
  }
}

/** Opens the hosts that people have allowed since the agent started. It comes before the message that says so. */
export function followGrants({ runner: { gateway }, wanted, state }: Pass): void {
  const [grantedHosts = [], runId] = [wanted.approvals?.hosts, agentOf(state)?.epoch];
  const policy = runId && grantedHosts.length > 0 && readPolicy(gateway.folder, runId);
  if (policy && policy.grantedHosts?.length !== grantedHosts.length)
    writePolicy(gateway.folder, runId, { ...policy, grantedHosts });
}

/** Removes the folder of an agent's run, in which it may still be writing, and closes the run unless it lives on. */
export async function removeRun(runner: Runner, epoch: string): Promise<void> {
  const folder = runner.environment.runFolder(epoch);
  new AgentFolder(dirname(folder)).remove(folder);
  if (runner.gateway.isOpen(epoch) && (await hasEnded(runner, epoch))) runner.gateway.close(epoch);
}

/** A stop may leave an agent running, which then keeps its model. No answer counts as live. */
export async function hasEnded({ tmux }: Runner, epoch: string): Promise<boolean> {
  const live = await tmux.run('list-panes -a -f "#{==:#{pane_dead},0}" -F "#{@epoch}"');
  return live.outcome === 'no-server' || (live.outcome === 'ok' && !live.lines.includes(epoch));
}

/** For a setup or teardown command. */
export async function withRun<Result>(
  whose: Whose,
  cwd: string,
  use: (grant: Grant) => Promise<Result>,
): Promise<Result> {
  const runId = newRunId();
  const grant = await openRun(whose, { runId, purpose: 'command', cwd });
  return use(grant).finally(() => whose.runner.gateway.close(runId));
}

/** Why the session's agent could not be started in a sandbox, or not reach its model from there. */
export async function confinementProblem(pass: Pass): Promise<string | undefined> {
  if (!pass.settings.sandbox.enabled) return undefined;
  return (await sandboxProblem(pass)) ?? pass.runner.gateway.loginProblem(settingsOf(pass), pass.state.harness);
}
