import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Harness, Invocation, Launch } from '../harness.ts';
import { installHookScript } from '../hooks/hook-script.ts';
import { fitsInArgument, promptToFollow } from '../prompt-argument.ts';
import type { BuiltInSettings } from '../settings.ts';
import { claudeConfigFile, claudeFolder } from './config-paths.ts';
import { observeClaude } from './observe.ts';
import { statusLineSetting } from './status-line.ts';
import { trustInClaudeConfig } from './trust.ts';
import { readClaudeUsage } from './usage.ts';

const HOOK_EVENTS = [
  ...['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse'],
  ...['PermissionRequest', 'Notification', 'Stop', 'StopFailure'],
];

/** Keeps a repository's own settings, hooks and MCP servers from loading. */
export const CLAUDE_USER_SETTINGS_ONLY = ['--setting-sources', 'user', '--strict-mcp-config'];

export function claudeHarness(
  { command, args, env, hostEnv }: BuiltInSettings,
  acceptBypass: 'auto' | 'always' | 'never',
): Harness {
  const agentEnv = { ...hostEnv, ...env };
  const asksForBypass = /(^| )(--dangerously-skip-permissions|--permission-mode[ =]bypassPermissions)( |$)/.test(
    args.join(' '),
  );
  const skipsBypassWarning = acceptBypass === 'always' || (acceptBypass === 'auto' && asksForBypass);

  /** Both flags add to the user's own hooks. A second `--settings` would replace the first. */
  async function hookArguments(runFolder: string): Promise<string[]> {
    const commandFor = await installHookScript(runFolder);
    const hooks = Object.fromEntries(
      HOOK_EVENTS.map((event) => [event, [{ hooks: [{ type: 'command', command: commandFor(event), timeout: 10 }] }]]),
    );
    if (args.some((arg) => /^--settings(=|$)/.test(arg))) {
      const plugin = join(runFolder, 'the-loop');
      await mkdir(join(plugin, 'hooks'), { recursive: true });
      await writeFile(join(plugin, 'hooks', 'hooks.json'), JSON.stringify({ hooks }));
      return ['--plugin-dir', plugin];
    }
    const file = join(runFolder, 'settings.json');
    const statusLine = await statusLineSetting(claudeFolder(agentEnv), runFolder);
    await writeFile(
      file,
      JSON.stringify({ hooks, statusLine, skipDangerousModePermissionPrompt: skipsBypassWarning || undefined }),
    );
    return ['--settings', file];
  }

  return {
    hasHooks: true,
    takesMail: true,
    canResume: true,
    escapeAt: 'all',
    submitDelayMs: 0,
    // Claude Code marks a long paste as not the user's own words. Pasted apart, our header stays outside that mark.
    pasteParts: (text) => [text.slice(0, text.indexOf('\n')), text.slice(text.indexOf('\n'))],
    trust: (directories, cwd) => trustInClaudeConfig(claudeConfigFile(agentEnv), directories, cwd),
    readUsage: readClaudeUsage,
    observe: (evidence) => observeClaude(claudeFolder(agentEnv), evidence),

    async invoke({ mode, conversationId, prompt, runFolder, isFork }: Launch): Promise<Invocation> {
      const fits = fitsInArgument(prompt);
      return {
        argv: [
          command,
          ...[mode === 'resume' ? '--resume' : '--session-id', conversationId],
          ...(await hookArguments(runFolder)),
          ...args,
          ...(isFork ? CLAUDE_USER_SETTINGS_ONLY : []),
          ...['--', fits ? prompt : promptToFollow(prompt)],
        ],
        env,
        promptVia: fits ? 'argv' : 'paste',
      };
    },
  };
}
