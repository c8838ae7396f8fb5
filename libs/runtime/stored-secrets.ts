import type { Config } from '../config/schema.ts';
import { storedSecretVariables } from '../config/secrets.ts';
import { ensureSecretFile, readSecretFile } from './secret-file.ts';
import { statePaths } from './state-paths.ts';

/**
 * A copy of `env` in which the secrets that `the-loop init` stored fill the gaps. They are not enumerable: our code
 * finds them by name, but no copy of the environment has them, and so neither does an agent. Pass the result on as it is.
 */
export function withStoredSecrets(config: Config, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const paths = statePaths(config.state.root);
  const completed = { ...env };
  for (const secret of ['platformToken', 'webhookSecret'] as const) {
    const names = storedSecretVariables(config)[secret];
    const value = names.some((name) => env[name]?.trim()) ? undefined : readSecretFile(paths[secret]);
    if (names[0] && value) Object.defineProperty(completed, names[0], { value, enumerable: false });
  }
  return completed;
}

/** `redis.url`, or else the private server that `the-loop start` runs. */
export function redisUrlOf(config: Config): string {
  if (config.redis.url) return config.redis.url;
  const { redisPassword, redisSocket } = statePaths(config.state.root);
  return `unix://:${ensureSecretFile(redisPassword)}@${redisSocket.split('/').map(encodeURIComponent).join('/')}`;
}
