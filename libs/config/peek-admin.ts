import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { parse } from 'yaml';
import { ADMIN_DEFAULTS } from './admin-defaults.ts';
import { type ConfigLookup, findConfigFile } from './find-config-file.ts';
import { baseFolder, expandHome } from './resolve-paths.ts';
import { readConfigText } from './yaml/read-config-text.ts';

/** The part of the config that leads to the admin API and its token. */
export interface AdminConfig {
  service: { host: string; port: number };
  state: { root: string };
}

/**
 * Reads just that part, and only when it is plainly written: loading the schema would double a command's time.
 * Undefined when it takes `loadConfig` to tell.
 */
export function peekAdminConfig(lookup: ConfigLookup): AdminConfig | undefined {
  try {
    const home = lookup.env.HOME || homedir();
    const file = findConfigFile(lookup, home);
    const written = file === undefined ? {} : parse(readConfigText(file), { merge: true, logLevel: 'error' });
    const { host = ADMIN_DEFAULTS.host, port = ADMIN_DEFAULTS.port, enabled: _, ...service } = written.service ?? {};
    const { root = ADMIN_DEFAULTS.stateRoot, ...state } = written.state ?? {};
    const isPlain =
      Object.keys({ ...service, ...state }).length === 0 &&
      host === ADMIN_DEFAULTS.host &&
      Number.isInteger(port) &&
      port >= 0 &&
      port <= 65_535 &&
      typeof root === 'string' &&
      /^([\w./]|~\/)/.test(root);
    if (!isPlain) return undefined;
    return { service: { host, port }, state: { root: resolve(baseFolder(file, home), expandHome(root, home)) } };
  } catch {
    return undefined;
  }
}
