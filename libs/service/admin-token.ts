import type { Config } from '../config/schema.ts';
import { ensureSecretFile, readSecretFile } from './secret-file.ts';
import { statePaths } from './state-paths.ts';

/** For the admin service: generates the token if the environment has none. */
export function ensureAdminToken(config: Config, env: NodeJS.ProcessEnv): string {
  return env.THE_LOOP_ADMIN_TOKEN?.trim() || ensureSecretFile(statePaths(config.state.root).adminToken);
}

/** For its clients. */
export function readAdminToken(config: Config, env: NodeJS.ProcessEnv): string | undefined {
  return env.THE_LOOP_ADMIN_TOKEN?.trim() || readSecretFile(statePaths(config.state.root).adminToken);
}
