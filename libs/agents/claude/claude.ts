import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { shellWord } from '../../text/escape.ts';
import { transcriptReader } from '../conversation.ts';
import { readSettings } from '../home/home.ts';
import { answerDialog } from '../hooks/dialogs.ts';
import { readHooks } from '../hooks/records.ts';
import { hookTimeoutSeconds, installHookScript, mailbox, STATUS_FILE } from '../hooks/script.ts';
import { savePrompt } from '../prompt-argument.ts';
import { TOOL_SERVER } from '../tools.ts';
import type { Driver, Invocation, Launch, Setup } from '../types.ts';
import { claudeEntries } from './conversation.ts';
import { transcripts } from './home.ts';
import { bypasses, modeArguments, modeOf } from './mode.ts';
import { observeClaude } from './observe.ts';
import { USER_SETTINGS_ONLY } from './one-shot.ts';
import { claudeConfigFile, claudeFolder } from './setup.ts';
import { trustInClaudeConfig } from './trust.ts';
import { readClaudeUsage } from './usage.ts';

export { findLogin, furnish, keyAdvice, transcripts } from './home.ts';
export { findObstacle } from './mode.ts';
export { findDialogs, mounts } from './setup.ts';

const HOOK_EVENTS = [
  ...['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse'],
  ...['PermissionRequest', 'Notification', 'Stop', 'StopFailure'],
];

/** Or it would plan in the mode `auto`, whose dialogs no hook hears of. */
const PLAN_SETTINGS = { useAutoModeDuringPlan: false };

export function folder({ fullEnv }: Setup): string {
  return claudeFolder(fullEnv);
}

export function driver(setup: Setup): Driver {
  const { command, env, fullEnv, acceptBypass } = setup;
  const args = [...setup.args, ...setup.extraArgs];
  const skipsBypassWarning = acceptBypass === 'always' || (acceptBypass === 'auto' && bypasses(setup, false));

  /** Both flags add to the user's own hooks. A second `--settings` would replace the first. */
  async function hookArguments({ runFolder, home }: Launch): Promise<string[]> {
    const commandFor = await installHookScript(runFolder);
    const hooks = Object.fromEntries(
      HOOK_EVENTS.map((event) => [
        event,
        [{ hooks: [{ type: 'command', command: commandFor(event), timeout: hookTimeoutSeconds(event, 10) }] }],
      ]),
    );
    if (args.some((arg) => /^--settings(=|$)/.test(arg))) {
      const plugin = join(runFolder, 'the-loop');
      await mkdir(join(plugin, 'hooks'), { recursive: true });
      await writeFile(join(plugin, 'hooks', 'hooks.json'), JSON.stringify({ hooks }));
      return ['--plugin-dir', plugin];
    }
    const file = join(runFolder, 'settings.json');
    const statusLine = statusLineSetting(fullEnv, home, runFolder);
    await writeFile(
      file,
      JSON.stringify({
        ...PLAN_SETTINGS,
        hooks,
        statusLine,
        skipDangerousModePermissionPrompt: skipsBypassWarning || undefined,
      }),
    );
    return ['--settings', file];
  }

  async function invoke(flag: string, launch: Launch): Promise<Invocation> {
    const { conversationId, prompt, runFolder, isFork } = launch;
    const ours = [...(await hookArguments(launch)), ...toolArguments(launch), ...modeArguments(setup, !!launch.home)];
    const options = [...ours, ...args, ...(isFork ? USER_SETTINGS_ONLY : [])];
    // It takes its standard input as the first prompt, and then opens the terminal itself.
    const withPrompt = ['sh', '-c', 'exec "$@" <"$0"', await savePrompt(runFolder, prompt)];
    return {
      argv: [...withPrompt, command, flag, conversationId, ...options],
      // Its tools for a plan are off unless asked for.
      env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1', ...env },
      promptVia: 'argv',
      program: command,
    };
  }

  return {
    // It also attaches a quoted path, a subagent and an MCP server's resource.
    mentions: { sign: /(?<=^|[。、？！])@(?=\S)/g, always: /^("|agent-|[\w.-]+:\S*\w)/ },
    launch: (launch) => invoke('--session-id', launch),
    resume: (launch) => invoke('--resume', launch),
    readHooks,
    // The mode `plan` asks for approval of the plan. Of itself it would then ask about each edit too.
    answerDialog: (runFolder, id, ruling, isConfined) =>
      answerDialog(runFolder, id, ruling, isConfined && modeOf(setup, true) === 'plan'),
    hasTools: true,
    mailbox,
    // Claude Code marks a long paste as not the user's own words. Pasted apart, our header stays outside that mark.
    pasteParts: (text) => [text.slice(0, text.indexOf('\n')), text.slice(text.indexOf('\n'))],
    trust: (directories, cwd) => trustInClaudeConfig(claudeConfigFile(fullEnv), directories, cwd),
    readUsage: readClaudeUsage,
    readTranscript: transcriptReader(transcripts, claudeFolder(fullEnv), claudeEntries),
    observe: (evidence) => observeClaude(claudeFolder(fullEnv), evidence),
  };
}

/** Both flags add to the operator's own. With `=`, neither takes the next argument too. */
function toolArguments({ ownCommand, attachments, home }: Launch): string[] {
  const server = { command: ownCommand, args: ['mcp'], alwaysLoad: true };
  // A command can be given any file to post, so outside a sandbox it is asked about like any other.
  const commands = home ? ['comment', 'ask', 'pr'].map((verb) => `Bash(the-loop ${verb}:*)`) : [];
  return [
    `--mcp-config=${JSON.stringify({ mcpServers: { [TOOL_SERVER]: server } })}`,
    `--allowedTools=${[`mcp__${TOOL_SERVER}`, `Read(/${attachments}/**)`, ...commands].join(',')}`,
  ];
}

const settingsSchema = z.object({ statusLine: z.looseObject({ command: z.string() }) });

/** The status line is the only place where Claude Code tells its cost live. Ours saves that, then shows the user's own. */
function statusLineSetting(
  env: NodeJS.ProcessEnv,
  home: string | undefined,
  runFolder: string,
): Record<string, unknown> {
  const userSettings = home
    ? new AgentFolder(home).readJson('.claude/settings.json')
    : readSettings(join(claudeFolder(env), 'settings.json'), 'none');
  const own = settingsSchema.safeParse(userSettings).data?.statusLine;
  const file = shellWord(join(runFolder, STATUS_FILE));
  const save = `cat > ${file}.$$ && mv ${file}.$$ ${file}`;
  return { ...own, type: 'command', command: own ? `${save}; exec < ${file}; ${own.command}` : save };
}
