import { createHash } from 'node:crypto';
import type { Harness, Invocation, Launch } from '../harness.ts';
import { installHookScript } from '../hooks/hook-script.ts';
import { fitsInArgument, promptToFollow } from '../prompt-argument.ts';
import type { BuiltInSettings } from '../settings.ts';
import { observeCodex } from './observe.ts';
import { readCodexUsage } from './usage.ts';

const HOOK_EVENTS = ['SessionStart', 'UserPromptSubmit', 'PostToolUse', 'PermissionRequest', 'Stop', 'Interrupt'];
const HOOK_TIMEOUT_SECONDS = 3;

/** A JSON string is a TOML string too. */
const toml = JSON.stringify;

export function codexHarness({ command, args, env }: BuiltInSettings): Harness {
  return {
    hasHooks: true,
    // Codex would give a hook's text to the model as a developer instruction, which outranks its user.
    takesMail: false,
    canResume: true,
    escapeAt: 'none',
    submitDelayMs: 0,
    trust: async () => {},
    observe: observeCodex,
    readUsage: readCodexUsage,

    async invoke({ mode, conversationId, prompt, cwd, runFolder, trusted, isFork }: Launch): Promise<Invocation> {
      const overrides = hookOverrides(await installHookScript(runFolder));
      // Also with our own trust off, since the operator may have trusted the clone.
      if (isFork) overrides.push(projectTrust([...new Set([cwd, ...trusted])], 'untrusted'));
      else if (trusted.length > 0) overrides.push(projectTrust(trusted, 'trusted'));
      const fits = fitsInArgument(prompt);
      return {
        argv: [
          command,
          ...(mode === 'resume' ? ['resume'] : []),
          // With its daemon, a turn would outlive the tmux session.
          ...(args.includes('--no-daemon') ? [] : ['--no-daemon']),
          ...overrides.flatMap((override) => ['-c', override]),
          ...args,
          '--',
          ...(mode === 'resume' ? [conversationId] : []),
          fits ? prompt : promptToFollow(prompt),
        ],
        env,
        promptVia: fits ? 'argv' : 'paste',
      };
    },
  };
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
    const hook = { async: false, command: commandFor(event), timeout: HOOK_TIMEOUT_SECONDS, type: 'command' };
    const hash = createHash('sha256')
      .update(JSON.stringify({ event_name: name, hooks: [hook] }))
      .digest('hex');
    return `"/<session-flags>/config.toml:${name}:0:0"={trusted_hash="sha256:${hash}"}`;
  });
  const hooks = HOOK_EVENTS.map(
    (event) =>
      `hooks.${event}=[{hooks=[{type="command",command=${toml(commandFor(event))},timeout=${HOOK_TIMEOUT_SECONDS}}]}]`,
  );
  return [...hooks, `hooks.state={${states.join(',')}}`];
}
