import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { shellWord } from '../../text/escape.ts';
import { readHooks } from '../hooks/records.ts';
import { installHookScript, mailbox, STATUS_FILE } from '../hooks/script.ts';
import { promptArgument } from '../prompt-argument.ts';
import { parseJsonLine } from '../transcript.ts';
import type { Driver, Invocation, Launch, Setup } from '../types.ts';
import { observeClaude } from './observe.ts';
import { USER_SETTINGS_ONLY } from './one-shot.ts';
import { asksForBypass, claudeConfigFile, claudeFolder } from './setup.ts';
import { trustInClaudeConfig } from './trust.ts';
import { readClaudeUsage } from './usage.ts';

export { findDialogs, mounts } from './setup.ts';

const HOOK_EVENTS = [
  ...['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse'],
  ...['PermissionRequest', 'Notification', 'Stop', 'StopFailure'],
];

export function driver(setup: Setup): Driver {
  const { command, env, fullEnv, acceptBypass } = setup;
  const args = [...setup.args, ...setup.extraArgs];
  const skipsBypassWarning = acceptBypass === 'always' || (acceptBypass === 'auto' && asksForBypass(setup));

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
    const statusLine = await statusLineSetting(claudeFolder(fullEnv), runFolder);
    await writeFile(
      file,
      JSON.stringify({ hooks, statusLine, skipDangerousModePermissionPrompt: skipsBypassWarning || undefined }),
    );
    return ['--settings', file];
  }

  async function invoke(flag: string, { conversationId, prompt, runFolder, isFork }: Launch): Promise<Invocation> {
    const { text, promptVia } = promptArgument(prompt);
    const options = [...(await hookArguments(runFolder)), ...args, ...(isFork ? USER_SETTINGS_ONLY : [])];
    return { argv: [command, flag, conversationId, ...options, '--', text], env, promptVia };
  }

  return {
    escapeAt: 'all',
    launch: (launch) => invoke('--session-id', launch),
    resume: (launch) => invoke('--resume', launch),
    readHooks,
    mailbox,
    // Claude Code marks a long paste as not the user's own words. Pasted apart, our header stays outside that mark.
    pasteParts: (text) => [text.slice(0, text.indexOf('\n')), text.slice(text.indexOf('\n'))],
    trust: (directories, cwd) => trustInClaudeConfig(claudeConfigFile(fullEnv), directories, cwd),
    readUsage: readClaudeUsage,
    observe: (evidence) => observeClaude(claudeFolder(fullEnv), evidence),
  };
}

const settingsSchema = z.object({ statusLine: z.looseObject({ command: z.string() }) });

/** The status line is the only place where Claude Code tells its cost live. Ours saves that, then shows the user's own. */
async function statusLineSetting(folder: string, runFolder: string): Promise<Record<string, unknown>> {
  const userSettings = await readFile(join(folder, 'settings.json'), 'utf8').catch(() => '');
  const own = settingsSchema.safeParse(parseJsonLine(userSettings)[0]).data?.statusLine;
  const file = shellWord(join(runFolder, STATUS_FILE));
  const save = `cat > ${file}.$$ && mv ${file}.$$ ${file}`;
  return { ...own, type: 'command', command: own ? `${save}; exec < ${file}; ${own.command}` : save };
}
