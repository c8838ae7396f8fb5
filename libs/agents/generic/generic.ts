import { stripVTControlCharacters } from 'node:util';
import { MENTIONS } from '../mentions.ts';
import { promptArgument, savePrompt } from '../prompt-argument.ts';
import type { Driver, Evidence, Invocation, Launch, Observation, Setup } from '../types.ts';

/** The screens of agents that are still starting, by epoch. After a restart they merely settle again. */
const lastScreens = new Map<string, { text: string; since: number }>();
const REMEMBERED_SCREENS = 1000;
/** Some programs never print. */
const SILENT_START_MS = 30_000;

/** Any terminal program. Nothing tells us what it is doing, so once it is ready it counts as idle. */
export function driver(setup: Setup): Driver {
  const { resumeArgs, readyPattern } = setup;

  async function invoke(args: readonly string[], { conversationId, prompt, runFolder }: Launch): Promise<Invocation> {
    const uses = (placeholder: string): boolean => args.some((arg) => arg.includes(placeholder));
    const promptFile = uses('{promptFile}') ? await savePrompt(runFolder, prompt) : undefined;
    const { text, promptVia } = promptArgument(prompt, promptFile);
    const values: Record<string, string | undefined> = { sessionId: conversationId, promptFile, prompt: text };
    // One pass, so that a placeholder inside a prompt stays text.
    const filled = args.map((arg) =>
      arg.replace(/\{(sessionId|promptFile|prompt)\}/g, (_, name: string) => values[name] ?? ''),
    );
    const argv = [setup.command, ...filled, ...setup.extraArgs];
    return { argv, env: setup.env, promptVia: promptFile || uses('{prompt}') ? promptVia : 'paste' };
  }

  return {
    mentions: MENTIONS[setup.escapeAt],
    submitDelayMs: setup.submitDelaySeconds * 1000,
    launch: (launch) => invoke(setup.args, launch),
    resume: resumeArgs && ((launch) => invoke(resumeArgs, launch)),
    async observe({ epoch, wasReady, screen }: Evidence): Promise<Observation> {
      if (wasReady) return { state: 'idle' };
      const text = stripVTControlCharacters((await screen()).join('\n')).trimEnd();
      const isReady = readyPattern
        ? matchesPrompt(new RegExp(readyPattern, 'm'), text)
        : unchangedFor(epoch, text) >= Math.max(setup.settleSeconds * 1000, text === '' ? SILENT_START_MS : 0);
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
