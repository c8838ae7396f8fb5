import { existsSync, statSync } from 'node:fs';
import type { z } from 'zod';
import { ConfigError } from './config-error.ts';
import { type ConfigLookup, findConfigFile } from './find-config.ts';
import { homeOf } from './home.ts';
import { patternsFor } from './layers.ts';
import { nearMiss } from './near-miss.ts';
import { resolvePaths, templatesIn } from './paths.ts';
import { type Config, configSchema, pythonKeys } from './schema.ts';
import { redisUrl, runnerName } from './sections/installation.ts';
import { whyMisplaced } from './sections/repositories.ts';
import { handledEvents } from './sections/webhooks.ts';
import { parseYamlConfig } from './yaml/parse-yaml-config.ts';
import { readConfigText } from './yaml/read-config-text.ts';
import { formatPath, type KeyPath } from './yaml/shape.ts';

export interface LoadedConfig {
  config: Config;
  /** Undefined when there is no file and every key has its default. */
  file: string | undefined;
  /** What the file held. */
  text: string;
  /** Its top-level keys. */
  sections: string[];
  /** Lines to show the operator, about settings that were accepted but will not do what they say. */
  notes: string[];
  /** `file:line` of a key. Undefined unless the file sets it. */
  lineOf(path: KeyPath): string | undefined;
}

/** The one reader of the config. Finds, checks and completes it, or throws a ConfigError. */
export function loadConfig(options: ConfigLookup): LoadedConfig {
  const home = homeOf(options.env);
  const file = findConfigFile(options);
  const text = file === undefined ? '' : readConfigText(file);
  const { value, sections, notes, locate, has } = parseYamlConfig(
    text,
    file ?? 'defaults',
    configSchema,
    pythonKeys,
    (path) => whyMisplaced(Object.keys(configSchema.shape), path),
  );
  const config = resolvePaths(value, file, home);
  const problems: string[] = [];

  for (const { path, template } of templatesIn(config)) {
    if (existsSync(template) && statSync(template).isFile()) continue;
    const missing = `${formatPath(path)} names ${template}, which is not a file`;
    problems.push(`${locate(path)}: ${missing}. Without this key, the built-in prompt is used.`);
  }

  if (config.state.root.includes(':'))
    problems.push(
      `${locate(['state', 'root'])}: state.root is ${config.state.root}, but a folder with ":" cannot go on an agent's PATH.`,
    );

  const override = <T>(variable: string, schema: z.ZodType<T>): T | undefined => {
    if (!options.env[variable]) return undefined;
    const { data, error } = schema.safeParse(options.env[variable]);
    problems.push(...(error?.issues ?? []).map(({ message }) => `${variable}: ${message}`));
    return data;
  };
  config.redis.url = override('THE_LOOP_REDIS_URL', redisUrl) ?? config.redis.url;
  config.runner.name = override('THE_LOOP_RUNNER_NAME', runnerName) ?? config.runner.name;
  if (problems.length > 0) throw new ConfigError(problems);

  const eventsAt = locate(['webhooks', 'ghWebhook', 'events']);
  notes.push(...eventNotes(config).map((note) => `${eventsAt}: webhooks.ghWebhook.events ${note}`));
  for (const [pattern, note] of unpolledEntries(config))
    notes.push(`${locate(['repositories', pattern])}: repositories.${pattern} ${note}`);
  return { config, file, text, sections, notes, lineOf: (path) => (has(path) ? locate(path) : undefined) };
}

/** A misspelt name would leave its repository with the settings of all others. A webhook may bring any repository. */
function unpolledEntries({ repositories, polling, webhooks }: Config): [pattern: string, note: string][] {
  const names = polling.sources.flatMap(({ provider, repos }) => repos.map((name) => `${provider}:${name}`));
  const used = names.flatMap((name) => patternsFor(repositories, name));
  const hasWebhook = Object.values(webhooks).some(({ enabled }) => enabled);
  return Object.keys(repositories).flatMap((pattern) => {
    if (used.includes(pattern) || hasWebhook || !polling.enabled) return [];
    const meant = nearMiss(
      pattern,
      polling.sources.flatMap(({ repos }) => repos),
    );
    const advice = meant ? `Did you mean ${meant}?` : 'List its repositories there too.';
    return [[pattern, `matches nothing in polling.sources. ${advice}`]];
  });
}

function eventNotes(config: Config): string[] {
  const { events } = config.webhooks.ghWebhook;
  const unhandled = events.filter((name) => !handledEvents.includes(name));
  const omitted = ['issues', 'pull_request'].filter((name) => !events.includes(name));
  return [
    ...unhandled.map((name) => `lists ${name}, which is not handled.`),
    ...omitted.map((name) => `leaves out ${name}, so the webhook will miss those being closed.`),
  ];
}
