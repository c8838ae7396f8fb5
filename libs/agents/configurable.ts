import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Evidence, Harness, Invocation, Launch, Observation } from './harness.ts';
import { fitsInArgument, promptToFollow } from './prompt-argument.ts';
import type { HarnessSettings } from './settings.ts';

/** The screens of agents that are still starting, by epoch. After a restart they merely settle again. */
const lastScreens = new Map<string, { text: string; since: number }>();
const REMEMBERED_SCREENS = 1000;
/** Some programs never print. */
const SILENT_START_MS = 30_000;

/** Any terminal program. Nothing tells us what it is doing, so once it is ready it counts as idle. */
export function configurableHarness(
  settings: HarnessSettings & { command: string },
  extraArgs: readonly string[],
): Harness {
  return {
    hasHooks: false,
    takesMail: false,
    canResume: settings.resumeArgs !== undefined,
    escapeAt: settings.escapeAt,
    submitDelayMs: settings.submitDelaySeconds * 1000,

    async invoke({ mode, conversationId, prompt, runFolder }: Launch): Promise<Invocation> {
      const args = (mode === 'resume' && settings.resumeArgs) || settings.args;
      const uses = (placeholder: string): boolean => args.some((arg) => arg.includes(placeholder));
      const promptFile = join(runFolder, 'prompt.md');
      if (uses('{promptFile}')) await writeFile(promptFile, prompt, { mode: 0o600 });
      const fits = fitsInArgument(prompt);
      const values: Record<string, string> = {
        sessionId: conversationId,
        promptFile,
        prompt: fits ? prompt : promptToFollow(prompt, uses('{promptFile}') ? promptFile : undefined),
      };
      // One pass, so that a placeholder inside a prompt stays text.
      const filled = args.map((arg) =>
        arg.replace(/\{(sessionId|promptFile|prompt)\}/g, (_, name: string) => values[name] ?? ''),
      );
      const promptVia = uses('{promptFile}') || (uses('{prompt}') && fits) ? 'argv' : 'paste';
      return { argv: [settings.command, ...filled, ...extraArgs], env: settings.env, promptVia };
    },

    async observe({ epoch, wasReady, screen }: Evidence): Promise<Observation> {
      if (wasReady) return { state: 'idle' };
      const text = stripVTControlCharacters((await screen()).join('\n')).trimEnd();
      const isReady = settings.readyPattern
        ? matchesPrompt(new RegExp(settings.readyPattern, 'm'), text)
        : unchangedFor(epoch, text) >= Math.max(settings.settleSeconds * 1000, text === '' ? SILENT_START_MS : 0);
      return { state: isReady ? 'idle' : 'starting' };
    },
  };
}

/** tmux trims the space that ends a prompt such as `> `. */
function matchesPrompt(pattern: RegExp, text: string): boolean {
  return pattern.test(text) || pattern.test(text.replace(/$/gm, ' '));
}

function unchangedFor(epoch: string, text: string): number {
  const last = lastScreens.get(epoch);
  if (last?.text === text) return Date.now() - last.since;
  if (lastScreens.size >= REMEMBERED_SCREENS) lastScreens.clear();
  lastScreens.set(epoch, { text, since: Date.now() });
  return 0;
}
