import type { HarnessSettings } from './drivers.ts';
import { AGENTS } from './registry.ts';

/** The settings with which a harness runs this model. Its other arguments lose theirs, as an agent may refuse two. */
export function withModel<Settings extends HarnessSettings>(
  settings: Settings,
  harness: string,
  model: string | undefined,
): Settings {
  if (!model) return settings;
  const { harnesses, harnessArgs } = settings;
  const entry = harnesses[harness];
  const flag = entry?.modelFlag ?? '--model';
  const flags = [flag, AGENTS.get(harness)?.shortModelFlag];
  const others = (args: readonly string[]): string[] =>
    args.filter((arg, at) => !flags.includes(arg.split('=')[0]) && !(at > 0 && flags.includes(args[at - 1])));
  const adjusted = entry && {
    ...entry,
    args: others(entry.args),
    resumeArgs: entry.resumeArgs && others(entry.resumeArgs),
  };
  return {
    ...settings,
    harnesses: { ...harnesses, ...(adjusted && { [harness]: adjusted }) },
    harnessArgs: { ...harnessArgs, [harness]: [...others(harnessArgs[harness] ?? []), flag, model] },
  };
}
