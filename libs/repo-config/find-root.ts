import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HARNESS_CONFIG_PATH } from './schema.ts';

/** The nearest folder at or above `start` that has a harness config or is a git checkout; else `start`. */
export function findRepoRoot(start: string): string {
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, HARNESS_CONFIG_PATH)) || existsSync(join(folder, '.git'))) return folder;
    if (folder === dirname(folder)) return start;
  }
}
