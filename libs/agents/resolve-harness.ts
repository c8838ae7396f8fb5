import type { Config } from '../config/schema.ts';
import { harnessSchema } from '../config/sections/routing/harnesses.ts';
import { claudeHarness } from './claude/claude.ts';
import { codexHarness } from './codex/codex.ts';
import { configurableHarness } from './configurable.ts';
import type { Harness } from './harness.ts';
import type { HarnessSettings } from './settings.ts';

const DEFAULTS = harnessSchema.parse({});

/** From Cursor's documentation; it has not been run. */
const CURSOR_PRESET = { command: 'cursor-agent', args: ['{prompt}'] };

/** Undefined when the config no longer has a harness of that name. */
export function resolveHarness(
  routing: Config['routing'],
  name: string,
  hostEnv: NodeJS.ProcessEnv,
): Harness | undefined {
  const settings = routing.harnesses[name] ?? DEFAULTS;
  const extraArgs = routing.harnessArgs[name] ?? [];
  if ((name === 'claude' || name === 'codex') && !spellsOutItsArguments(settings)) {
    const builtIn = {
      command: settings.command ?? name,
      args: [...settings.args, ...extraArgs],
      env: settings.env,
      hostEnv,
    };
    const { enabled, acceptBypassPermissions } = routing.harnessTrust;
    return name === 'codex'
      ? codexHarness(builtIn)
      : claudeHarness(builtIn, enabled ? acceptBypassPermissions : 'never');
  }
  if (name === 'cursor') {
    const args = spellsOutItsArguments(settings)
      ? settings.args
      : [...settings.args, ...extraArgs, ...CURSOR_PRESET.args];
    const command = settings.command ?? CURSOR_PRESET.command;
    return configurableHarness({ ...settings, command, args }, args === settings.args ? extraArgs : []);
  }
  const command = settings.command ?? (name === 'claude' || name === 'codex' ? name : undefined);
  return command === undefined ? undefined : configurableHarness({ ...settings, command }, extraArgs);
}

/** An entry with placeholders or `resumeArgs` replaces the built-in harness of its name; any other adjusts it. */
function spellsOutItsArguments({ args, resumeArgs }: HarnessSettings): boolean {
  return resumeArgs !== undefined || args.some((arg) => /\{(sessionId|prompt|promptFile)\}/.test(arg));
}
