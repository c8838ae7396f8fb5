import { totalmem } from 'node:os';
import { layOver, type NamedRepository, patternsFor } from './layers.ts';
import type { Config } from './schema.ts';
import { platformTokenNames } from './secrets.ts';
import { harnessSchema } from './sections/routing/harnesses.ts';

/** What holds for the work items of one repository. Its lists of people have only its platform's, with no prefix. */
export type Settings = Config['routing'] & Pick<Config, 'budgets'>;

export const PEOPLE_KEYS = ['authorizedUsers', 'approvers', 'securityApprovers'] as const;

export function settingsFor(config: Config, repository: NamedRepository): Settings {
  const settings = layered(config, patternsFor(config.repositories, repository));
  for (const key of PEOPLE_KEYS) {
    const people = settings[key];
    if (people) settings[key] = onPlatform(people, repository.provider);
  }
  return settings;
}

/** `routing` with these entries of `repositories` over it. People keep their prefixes. */
export function layered({ routing, budgets, repositories }: Config, patterns: readonly string[]): Settings {
  const base = { ...routing, budgets };
  if (patterns.length === 0) return base;
  const entries = patterns.map((pattern) => repositories[pattern] ?? {});
  const settings = layOver(base, entries) as Settings;
  // A harness that only an entry names has yet to get its defaults.
  const harnesses = Object.entries(settings.harnesses).map(([name, each]) => [name, harnessSchema.parse(each)]);
  return { ...settings, harnesses: Object.fromEntries(harnesses) };
}

export interface Variant {
  /** Where in the file it is set: `routing`, or an entry of `repositories`. */
  section: string;
  settings: Settings;
}

/** For checks that must hold in every repository. `routing` comes first. */
export function variantsOf(config: Config): Variant[] {
  return [
    { section: 'routing', settings: layered(config, []) },
    ...Object.keys(config.repositories).map((pattern) => ({
      section: `repositories.${pattern}`,
      settings: layered(config, patternsFor(config.repositories, pattern)),
    })),
  ];
}

/** Settings with the sandbox on, if any repository has it on. */
export function mostConfined(config: Config): Settings {
  return variantsOf(config).find(({ settings }) => settings.sandbox.enabled)?.settings ?? layered(config, []);
}

/** Whether an agent can get at the token that we post with. */
export function lendsToken(config: Config, { sandbox, passEnv }: Settings): boolean {
  return !sandbox.enabled || platformTokenNames(config).some((name) => passEnv.includes(name));
}

/** The agents that a start may pick. */
export function agentChoices({ defaultHarness, harnesses, choices }: Settings): string[] {
  return [...new Set([defaultHarness, ...(choices.agents ?? Object.keys({ ...harnesses, ...choices.models }))])];
}

/** Those who are authorized in any repository. */
export function peopleOn({ routing, repositories }: Config, provider: string): string[] {
  const lists = [routing, ...Object.values(repositories)].map(
    ({ authorizedUsers = [] }) => authorizedUsers as string[],
  );
  return onPlatform([...new Set(lists.flat())], provider);
}

function onPlatform(people: readonly string[], provider: string): string[] {
  return people.flatMap((entry) => {
    const [, prefix = 'github', person = entry] = /^(?!(?:id|team|role):)(\w+):(.+)/.exec(entry) ?? [];
    return prefix === provider ? [person] : [];
  });
}

/** An idle agent holds 140-260 MiB; the rest is for the builds and tests that it runs. */
const BYTES_PER_SESSION = 384 * 1024 ** 2;

export function sessionCap({ routing }: Config): number {
  return routing.maxLiveSessions ?? Math.max(Math.floor(totalmem() / BYTES_PER_SESSION), 1);
}
