import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { z } from 'zod';
import { parseYamlConfig } from '../config/yaml/parse-yaml-config.ts';
import { readConfigText } from '../config/yaml/read-config-text.ts';
import type { KeyPath } from '../config/yaml/shape.ts';
import { HARNESS_CONFIG_PATH, repoConfigSchema } from './schema.ts';

export interface RepoConfig {
  settings: z.infer<typeof repoConfigSchema>;
  /** `file:line` of a key. */
  locate: (path: KeyPath) => string;
}

/** Throws a ConfigError that lists every problem with its line. */
export function parseRepoConfig(text: string, file: string = HARNESS_CONFIG_PATH): RepoConfig {
  const { value, locate } = parseYamlConfig(text, file, repoConfigSchema);
  return { settings: value, locate };
}

/** A repository without the file has the defaults. */
export function readRepoConfig(root: string): RepoConfig {
  const file = join(root, HARNESS_CONFIG_PATH);
  return parseRepoConfig(existsSync(file) ? readConfigText(file) : '', file);
}

/** The nearest folder at or above `start` that has a harness config or is a git checkout; else `start`. */
export function findRepoRoot(start: string): string {
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, HARNESS_CONFIG_PATH)) || existsSync(join(folder, '.git'))) return folder;
    if (folder === dirname(folder)) return start;
  }
}
