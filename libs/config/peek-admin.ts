import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { type ConfigLookup, findConfigFile } from './find-config-file.ts';
import { baseFolder, expandHome } from './resolve-paths.ts';
import { serviceSchema } from './sections/service.ts';
import { stateSchema } from './sections/state.ts';
import { readConfigText } from './yaml/read-config-text.ts';

const adminConfigSchema = z.object({ state: stateSchema.prefault({}), service: serviceSchema.prefault({}) });

/** The part of the config that leads to the admin API and its token. */
export type AdminConfig = z.output<typeof adminConfigSchema>;

/** Reads just that part, which takes a fraction of the time of the whole. Undefined when it takes `loadConfig` to tell. */
export function peekAdminConfig(lookup: ConfigLookup): AdminConfig | undefined {
  try {
    const home = lookup.env.HOME || homedir();
    const file = findConfigFile(lookup, home);
    const written: unknown = file === undefined ? {} : parse(readConfigText(file), { merge: true, logLevel: 'error' });
    const { state, service } = adminConfigSchema.parse(written);
    return state.root
      ? { service, state: { root: resolve(baseFolder(file, home), expandHome(state.root, home)) } }
      : undefined;
  } catch {
    return undefined;
  }
}
