import type { Config } from '../config/schema.ts';
import { harnessSchema } from '../config/sections/routing/harnesses.ts';
import { findProgram } from '../machine/programs.ts';
import { driver as genericDriver } from './generic/generic.ts';
import { AGENTS } from './registry.ts';
import type { BuiltInAgent, Driver, Setup } from './types.ts';

export type HarnessSettings = Pick<Config['routing'], 'harnesses' | 'harnessArgs' | 'harnessTrust' | 'passEnv'>;

/** Undefined when the config has no harness of that name. `env` is that of the machine where agents run. */
export type DriverFor = (routing: HarnessSettings, harness: string, env: NodeJS.ProcessEnv) => Driver | undefined;

const DEFAULTS = harnessSchema.parse({});

/** The built-in harnesses whose program is installed, most preferred first. */
export function installedAgents(): string[] {
  return [...AGENTS].flatMap(([name, { program }]) => (findProgram(program) ? [name] : []));
}

export async function loadAgents(): Promise<Map<string, BuiltInAgent>> {
  return new Map(await Promise.all([...AGENTS].map(async ([name, { load }]) => [name, await load()] as const)));
}

export async function loadDrivers(): Promise<DriverFor> {
  const agents = await loadAgents();
  return (routing, harness, env) => {
    const setup = setupOf(routing, harness, env);
    const builtIn = isReplaced(setup) ? undefined : agents.get(harness);
    return setup.command ? (builtIn?.driver ?? genericDriver)(setup) : undefined;
  };
}

export function setupOf(
  { harnesses, harnessArgs, harnessTrust, passEnv }: HarnessSettings,
  harness: string,
  env: NodeJS.ProcessEnv,
): Setup {
  const settings = harnesses[harness] ?? DEFAULTS;
  return {
    ...settings,
    command: settings.command ?? AGENTS.get(harness)?.program ?? '',
    extraArgs: harnessArgs[harness] ?? [],
    passEnv,
    fullEnv: { ...env, ...settings.env },
    acceptBypass: harnessTrust.enabled ? harnessTrust.acceptBypassPermissions : 'never',
  };
}

/** An entry with placeholders or `resumeArgs` replaces the built-in harness of its name; any other adjusts it. */
export function isReplaced({ args, resumeArgs }: Setup): boolean {
  return resumeArgs !== undefined || args.some((arg) => /\{(sessionId|prompt|promptFile)\}/.test(arg));
}
