import { existsSync, lstatSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ConfigError } from './config-error.ts';
import { expandHome } from './resolve-paths.ts';

export interface ConfigLookup {
  /** The value of `--config`. */
  path?: string;
  env: NodeJS.ProcessEnv;
  cwd: string;
}

export function findConfigFile({ path, env, cwd }: ConfigLookup, home: string): string | undefined {
  if (path === '') throw new ConfigError(['--config: needs the path of a file, but is empty.']);
  const named = path ?? env.THE_LOOP_CLI_CONFIG;
  if (!named) return [cwd, home].map((folder) => resolve(folder, join('.the-loop', 'cli-config.yaml'))).find(isPresent);

  const file = resolve(cwd, expandHome(named, home));
  if (existsSync(file)) return file;
  throw new ConfigError([`${file}: there is no such file (named by ${path ? '--config' : 'THE_LOOP_CLI_CONFIG'}).`]);
}

// A broken link counts: reading it fails aloud, where skipping it would quietly run on another config.
function isPresent(file: string): boolean {
  try {
    lstatSync(file);
    return true;
  } catch {
    return false;
  }
}
