import { existsSync } from 'node:fs';
import { join } from 'node:path';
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
  const { value, locate } = parseYamlConfig(text.replace(/^\ufeff/, ''), file, repoConfigSchema);
  return { settings: value, locate };
}

/** A repository without the file has the defaults. */
export function readRepoConfig(root: string): RepoConfig {
  const file = join(root, HARNESS_CONFIG_PATH);
  return parseRepoConfig(existsSync(file) ? readConfigText(file) : '', file);
}
