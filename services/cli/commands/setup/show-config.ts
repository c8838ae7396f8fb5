import type { Command } from 'commander';
import {
  changesOf,
  isSection,
  type NamedRepository,
  patternsFor,
  type Section,
} from '../../../../libs/config/layers.ts';
import type { LoadedConfig } from '../../../../libs/config/load-config.ts';
import { type Config, configSchema } from '../../../../libs/config/schema.ts';
import { budgetsSchema } from '../../../../libs/config/sections/installation.ts';
import { routingSchema } from '../../../../libs/config/sections/routing/routing.ts';
import { layered, settingsFor } from '../../../../libs/config/settings.ts';
import { listKeys, shapeOf } from '../../../../libs/config/yaml/shape.ts';
import { formatRepository, parseRef } from '../../../../libs/platform/refs.ts';
import { platformsInUse } from '../../../../libs/platform/registry.ts';
import { parseRepository } from '../../../../libs/platform/setup.ts';
import { CliError } from '../../cli-error.ts';
import { printJson, printLine, printTable } from '../../output/print.ts';
import { readConfig } from '../../read-config.ts';

interface Shown {
  key: string;
  /** Null when it is unset. */
  value: unknown;
  /** `default`, or the section of the file that sets it. */
  from: string;
  at?: string;
}

export function printSchema(): void {
  printJson(shapeOf(configSchema));
}

export function showConfig(named: string | undefined, { format }: { format: string }, command: Command): void {
  const loaded = readConfig(command);
  const { config, file, notes } = loaded;
  const repository = named === undefined ? undefined : repositoryNamed(named, config);
  const patterns = repository ? patternsFor(config.repositories, repository) : [];
  const settings = leavesOf(repository ? settingsFor(config, repository) : layered(config, []));
  const values = new Map(settings.map(([path, value]) => [path.join('.'), { path, value }]));
  const unset = everyKey().flatMap((key) => (values.has(key) ? [] : { path: key.split('.'), value: null }));
  const shown = [...values.values(), ...unset]
    .map(
      ({ path, value }): Shown => ({
        key: path.join('.'),
        value: masked(path, value),
        ...sourceOf(loaded, patterns, path),
      }),
    )
    .sort((a, b) => a.key.localeCompare(b.key, 'en'));

  for (const note of notes) console.error(`note: ${note}`);
  const name = repository && formatRepository(repository);
  const entries = patterns.toReversed();
  if (format === 'json') {
    printJson({ file, repository: name, entries, settings: shown });
    return;
  }
  const using =
    entries.length > 0
      ? `${entries.map((each) => `repositories.${each}`).join(', then ')}, then routing`
      : 'routing alone';
  printLine(`${name ?? 'A repository with no entry'} has ${using}, from ${file ?? 'no file'}`);
  // The value comes last, since one can be long.
  printTable([
    ['KEY', 'FROM', 'VALUE'],
    ...shown.map(({ key, value, from, at }) => [
      key,
      at ? `${from}, line ${at.split(':').at(-1)}` : from,
      value === null ? '(unset)' : typeof value === 'string' && value ? value : JSON.stringify(value),
    ]),
  ]);
}

/** Takes `owner/repo`, with or without its platform, its address, or one of its tickets. */
function repositoryNamed(text: string, config: Config): NamedRepository {
  const given = text.trim().replace(/(\.git)?\/*$/, '');
  for (const ref of [given, `${given}#1`, `${given}/issues/1`, `${parseRepository(given)?.name}#1`]) {
    try {
      const found = parseRef(ref, config);
      const isBare = /^[\w.-]+\/[\w.-]+$/.test(given);
      const source = config.polling.sources.filter(({ repos }) =>
        repos.some((each) => each.toLowerCase() === given.toLowerCase()),
      );
      const provider = platformsInUse(config).find(
        ({ name }) => isBare && source.some((each) => each.provider === name),
      )?.name;
      return { ...found, provider: provider ?? found.provider };
    } catch {}
  }
  throw new CliError(2, `${JSON.stringify(text)} is not a repository; write OWNER/REPO`);
}

function leavesOf(section: Section, path: readonly string[] = []): [path: string[], value: unknown][] {
  return Object.entries(section).flatMap(([name, value]): [string[], unknown][] => {
    if (value === undefined) return [];
    return isSection(value) ? leavesOf(value, [...path, name]) : [[[...path, name], value]];
  });
}

/** Those that are no section, and lie in no list or map. */
function everyKey(): string[] {
  return [...listKeys(shapeOf(routingSchema)), ...listKeys(shapeOf(budgetsSchema), 'budgets')].flatMap(
    ([key, { type }]) => (type === 'object' || /[[<]/.test(key) ? [] : key),
  );
}

/** An agent's variables may hold its key, and this output gets pasted into tickets. */
function masked(path: readonly string[], value: unknown): unknown {
  return path[0] === 'harnesses' && path[2] === 'env' ? '(hidden)' : value;
}

function sourceOf(
  { config, lineOf }: LoadedConfig,
  patterns: readonly string[],
  path: string[],
): Pick<Shown, 'from' | 'at'> {
  const pattern = patterns.findLast((each, index) => {
    const changes = changesOf(layered(config, patterns.slice(0, index)), config.repositories[each] ?? {});
    return path.reduce<unknown>((value, step) => Object(value)[step], changes) !== undefined;
  });
  if (pattern !== undefined) {
    const entry = ['repositories', pattern];
    return { from: `repositories.${pattern}`, at: lineOf([...entry, ...path]) ?? lineOf(entry) };
  }
  const written = path[0] === 'budgets' ? path : ['routing', ...path];
  const at = lineOf(written);
  return { from: at ? String(written[0]) : 'default', at };
}
