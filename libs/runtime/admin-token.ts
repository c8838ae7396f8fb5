import { createHmac } from 'node:crypto';
import type { Installation } from './installation.ts';
import { ensureSecretFile, newSecret, readSecretFile, writeSecretFile } from './secret-file.ts';
import { statePaths } from './state-paths.ts';

type Rotation = { outcome: 'rotated'; token: string } | { outcome: 'from-environment' };

export function tokenOfEnvironment(env: NodeJS.ProcessEnv): string | undefined {
  return env.THE_LOOP_ADMIN_TOKEN?.trim() || undefined;
}

/** For the admin service: generates the token if the environment has none. */
export function ensureAdminToken(config: Installation, env: NodeJS.ProcessEnv): string {
  return tokenOfEnvironment(env) || ensureSecretFile(statePaths(config.state.root).adminToken);
}

/** For its clients. */
export function readAdminToken(config: Installation, env: NodeJS.ProcessEnv): string | undefined {
  return tokenOfEnvironment(env) || readSecretFile(statePaths(config.state.root).adminToken);
}

/** The file is read at every request, so the old token stops working at once. */
export function rotateAdminToken(config: Installation, env: NodeJS.ProcessEnv): Rotation {
  if (tokenOfEnvironment(env)) return { outcome: 'from-environment' };
  const token = newSecret();
  writeSecretFile(statePaths(config.state.root).adminToken, token);
  return { outcome: 'rotated', token };
}

/** A scraper sends its token to whatever listens on the port, so it gets one that reads `/metrics` and nothing else. */
export function metricsToken(adminToken: string): string {
  return createHmac('sha256', adminToken).update('metrics').digest('hex');
}
