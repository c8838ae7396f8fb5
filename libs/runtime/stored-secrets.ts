import { join } from 'node:path';
import type { Config } from '../config/schema.ts';
import { type StoredKind, storedSecrets } from '../config/secrets.ts';
import { ensureSecretFile, readSecretFile } from './secret-file.ts';
import { statePaths } from './state-paths.ts';

/**
 * A copy of `env` in which the secrets that `the-loop init` stored fill the gaps. They are not enumerable: our code
 * finds them by name, but no copy of the environment has them, and so neither does an agent. Pass the result on as it is.
 */
export function withStoredSecrets(config: Config, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const completed = { ...env };
  for (const { file, names } of listStoredSecrets(config)) {
    const value = names.some((name) => env[name]?.trim()) ? undefined : readSecretFile(file);
    if (names[0] && value) Object.defineProperty(completed, names[0], { value, enumerable: false });
  }
  return completed;
}

export function listStoredSecrets(config: Config): { file: string; names: string[] }[] {
  return Object.values(storedSecrets(config))
    .flatMap((kinds) => Object.values(kinds))
    .map(([name, ...names]) => ({ file: join(statePaths(config.state.root).run, name), names }));
}

export function storedSecretFile(config: Config, platform: string, kind: StoredKind): string {
  const [name] = storedSecrets(config)[platform]?.[kind] ?? [];
  if (!name) throw new Error(`no secrets are stored for ${platform}`);
  return join(statePaths(config.state.root).run, name);
}

/** `redis.url`, or else the private server that `the-loop start` runs. */
export function redisUrlOf(config: Config): string {
  if (config.redis.url) return config.redis.url;
  const { redisPassword, redisSocket } = statePaths(config.state.root);
  return `unix://:${ensureSecretFile(redisPassword)}@${redisSocket.split('/').map(encodeURIComponent).join('/')}`;
}
