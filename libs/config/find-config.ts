import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ConfigError } from './config-error.ts';
import { homeOf } from './home.ts';
import { expandHome } from './paths.ts';
import { configIn, trustIn, wordDistrust } from './trust.ts';

export interface ConfigLookup {
  /** The value of `--config`. */
  path?: string;
  env: NodeJS.ProcessEnv;
  cwd: string;
  /** Told of a config in the working directory that the operator's own is used instead of. */
  onPassedOver?(note: string): void;
}

export function findConfigFile(lookup: ConfigLookup): string | undefined {
  const { path, env, cwd } = lookup;
  if (path === '') throw new ConfigError(['--config: needs the path of a file, but is empty.']);
  const named = path ?? env.THE_LOOP_CLI_CONFIG;
  if (!named) return findUnnamed(lookup);

  const file = resolve(cwd, expandHome(named, homeOf(env)));
  if (existsSync(file)) return file;
  throw new ConfigError([`${file}: there is no such file (named by ${path ? '--config' : 'THE_LOOP_CLI_CONFIG'}).`]);
}

function findUnnamed({ env, cwd, onPassedOver }: ConfigLookup): string | undefined {
  const [here, own] = [cwd, homeOf(env)].map((folder) => configIn(resolve(folder))).map(ifPresent);
  if (!here || (own && realpathSync(dirname(own)) === realpathSync(dirname(here)))) return own;
  const trust = trustIn(here, env);
  if (trust === 'trusted') return here;
  // A command that may be meant for this folder's installation must not act on another, or on the defaults.
  if (trust !== 'unknown' || !own) throw new ConfigError([wordDistrust(here, trust)]);
  onPassedOver?.(wordDistrust(here, trust));
  return own;
}

// A broken link counts: reading it fails aloud, where skipping it would quietly run on another config.
function ifPresent(file: string): string | undefined {
  try {
    lstatSync(file);
    return file;
  } catch {
    return undefined;
  }
}
