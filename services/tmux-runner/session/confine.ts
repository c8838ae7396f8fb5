import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import type { Machine } from '../../../libs/machine/machine.ts';
import { confinedMachine, policyFor } from '../../../libs/sandbox/policy.ts';
import { wordProblem } from '../../../libs/sandbox/problem.ts';
import type { SandboxFor } from '../../../libs/sandbox/sandbox.ts';
import type { Grant, Wrapped } from '../../../libs/sandbox/types.ts';
import type { Pass, Runner } from '../runner.ts';

/** As much of a pass as says whose sandbox it is. */
export type Whose = Pick<Pass, 'runner' | 'itemId' | 'settings'>;

const REMOVAL_TIMEOUT_MS = 600_000;

export function homeOf({ runner, itemId }: Whose): string {
  return runner.environment.home(itemId);
}

/** What keeps its sandbox from starting, with the remedy. */
export async function sandboxProblem({
  runner,
  settings,
}: {
  runner: Runner;
  settings: Parameters<SandboxFor>[0];
}): Promise<string | undefined> {
  const problem = await runner.sandboxFor(settings).problem();
  return problem && wordProblem(problem);
}

/** For short commands on a folder that an agent can write. They have no network, and an empty home. */
export function machineIn({ runner, settings }: Whose, cwd: string, ...grants: Grant[]): Machine {
  return confinedMachine(runner.machine, runner.sandboxFor(settings), policyFor(settings, cwd, ...grants));
}

interface Run {
  cwd: string;
  argv: readonly string[];
}

/** Wraps what runs with the work item's home: its agent, a setup command, or a person's shell. Throws if no sandbox can start. */
export async function wrapRun(whose: Whose, { cwd, argv }: Run, ...grants: Grant[]): Promise<Wrapped> {
  const { runner, settings } = whose;
  const home = homeOf(whose);
  if (settings.sandbox.enabled) await mkdir(home, { recursive: true, mode: 0o700 });
  return runner.sandboxFor(settings).wrap(argv, policyFor(settings, cwd, { home }, ...grants));
}

/** The files that the operator has named in a harness's arguments, such as the script of `node agent.js`. */
export function filesOfHarness({ settings, state: { harness } }: Pass): string[] {
  const { args = [], resumeArgs = [] } = settings.harnesses[harness] ?? {};
  const words = [...args, ...resumeArgs, ...(settings.harnessArgs[harness] ?? [])];
  return words.map((word) => word.replace(/^--[\w-]+=/, '')).filter((word) => isAbsolute(word));
}

/** Neither program follows a link. Some caches, such as Go's, are made read-only. */
export async function removeHome({ environment, machine }: Runner, itemId: string): Promise<void> {
  const home = environment.home(itemId);
  if (!existsSync(home)) return;
  const argv = ['sh', '-c', 'chmod -R u+rwX "$1"; rm -rf "$1"', 'sh', home] as const;
  await machine.run({ argv, timeoutMs: REMOVAL_TIMEOUT_MS });
}
