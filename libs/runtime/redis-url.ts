import type { Config } from '../config/schema.ts';
import { ensureSecretFile } from './secret-file.ts';
import { statePaths } from './state-paths.ts';

/** `redis.url`, or else the private server that `the-loop start` runs. */
export function redisUrlOf(config: Config): string {
  if (config.redis.url) return config.redis.url;
  const { redisPassword, redisSocket } = statePaths(config.state.root);
  return `unix://:${ensureSecretFile(redisPassword)}@${redisSocket.split('/').map(encodeURIComponent).join('/')}`;
}
