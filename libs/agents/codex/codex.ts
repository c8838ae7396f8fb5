import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type Finding, failed } from '../../domain/finding.ts';
import { runProgram } from '../../machine/programs.ts';
import { transcriptReader } from '../conversation.ts';
import { answerDialog } from '../hooks/dialogs.ts';
import { readHooks } from '../hooks/records.ts';
import { hookTimeoutSeconds, installHookScript, OPENING_PROMPT } from '../hooks/script.ts';
import { TOOL_SERVER, TOOL_VARIABLES } from '../tools.ts';
import type { Driver, Invocation, Launch, Mounts, Setup } from '../types.ts';
import { codexEntries } from './conversation.ts';
import { codexFolder, splitModelArguments, transcripts } from './home.ts';
import { modeArguments } from './mode.ts';
import { observeCodex } from './observe.ts';
import { readCodexUsage } from './usage.ts';

export { codexFolder as folder, findLogin, furnish, keyAdvice, transcripts } from './home.ts';
export { findObstacle } from './mode.ts';

const HOOK_EVENTS = ['SessionStart', 'UserPromptSubmit', 'PostToolUse', 'PermissionRequest', 'Stop', 'Interrupt'];
const timeoutOf = (event: string): number => hookTimeoutSeconds(event, 3);

/** A JSON string is a TOML string too. */
const toml = JSON.stringify;

export function driver(setup: Setup): Driver {
  const given = [...setup.args, ...setup.extraArgs];

  async function invoke(launch: Launch, resumed?: string): Promise<Invocation> {
    const { cwd, runFolder, trusted, isFork, home } = launch;
    const args = home ? splitModelArguments(given).others : given;
    const overrides = [...hookOverrides(await installHookScript(runFolder)), ...toolOverrides(launch)];
    // Also with our own trust off, since the operator may have trusted the clone.
    if (isFork) overrides.push(projectTrust([...new Set([cwd, ...trusted])], 'untrusted'));
    else if (trusted.length > 0) overrides.push(projectTrust(trusted, 'trusted'));
    // With its daemon, a turn would outlive the tmux session.
    const noDaemon = args.includes('--no-daemon') ? [] : ['--no-daemon'];
    const options = [
      ...noDaemon,
      ...modeArguments(setup, !!home),
      ...overrides.flatMap((override) => ['-c', override]),
      ...args,
      '--',
    ];
    const words = resumed ? ['resume', ...options, resumed] : options;
    // Only a prompt makes its hooks speak, and only they prove that no first-run dialog is left.
    return { argv: [setup.command, ...words, OPENING_PROMPT], env: setup.env, promptVia: 'paste' };
  }

  // It has no mailbox: Codex would give a hook's text to the model as a developer instruction, which outranks its user.
  return {
    launch: invoke,
    resume: (launch) => invoke(launch, launch.conversationId),
    observe: observeCodex,
    readHooks,
    answerDialog,
    hasTools: true,
    trust: async () => {},
    readUsage: readCodexUsage,
    readTranscript: transcriptReader(transcripts, codexFolder(setup), codexEntries),
  };
}

/** Its tool for a plan is off unless asked for, and a server gets only the variables that are named. */
function toolOverrides({ ownCommand }: Launch): string[] {
  const server = `command=${toml(ownCommand)},args=["mcp"],env_vars=${toml(TOOL_VARIABLES)}`;
  return [
    'tools.update_plan.enabled=true',
    `mcp_servers.${TOOL_SERVER}={${server},default_tools_approval_mode="approve",startup_timeout_sec=60}`,
  ];
}

export function projectTrust(directories: readonly string[], level: 'trusted' | 'untrusted'): string {
  return `projects={${directories.map((path) => `${toml(path)}={trust_level="${level}"}`).join(',')}}`;
}

/**
 * Codex runs a hook only once its hash is trusted. Giving the hashes of our own trusts just those, where
 * `--dangerously-bypass-hook-trust` would also trust the repository's.
 */
function hookOverrides(commandFor: (event: string) => string): string[] {
  const states = HOOK_EVENTS.map((event) => {
    const name = event.replace(/(?<=.)[A-Z]/g, '_$&').toLowerCase();
    const hook = { async: false, command: commandFor(event), timeout: timeoutOf(event), type: 'command' };
    const hash = createHash('sha256')
      .update(JSON.stringify({ event_name: name, hooks: [hook] }))
      .digest('hex');
    return `"/<session-flags>/config.toml:${name}:0:0"={trusted_hash="sha256:${hash}"}`;
  });
  const hooks = HOOK_EVENTS.map(
    (event) =>
      `hooks.${event}=[{hooks=[{type="command",command=${toml(commandFor(event))},timeout=${timeoutOf(event)}}]}]`,
  );
  return [...hooks, `hooks.state={${states.join(',')}}`];
}

export function mounts(setup: Setup): Mounts {
  return { folders: { THE_LOOP_CODEX_TRANSCRIPTS_FOLDER: join(codexFolder(setup), 'sessions') } };
}

export async function findDialogs(setup: Setup, isFurnished: boolean): Promise<Finding[]> {
  if (isFurnished) return [];
  const { command, fullEnv: env } = setup;
  const settings = await readFile(join(codexFolder(setup), 'config.toml'), 'utf8').catch(() => '');
  // Another provider brings its own key.
  if (/^\s*model_provider\s*=\s*["'](?!openai["'])/m.test(settings)) return [];
  const hasFolder = await stat(codexFolder(setup)).then(Boolean, () => false);
  // Codex would create its folder just to say that nobody is signed in.
  if (hasFolder && !(await runProgram(command, ['login', 'status'], { env })).error) return [];
  return [failed('agent codex', 'it would stop at its sign-in screen', 'run `codex login`')];
}
