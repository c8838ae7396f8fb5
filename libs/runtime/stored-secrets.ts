import type { Config } from '../config/schema.ts';
import { githubToken, webhookSecret } from '../config/secrets.ts';
import { readSecretFile } from './secret-file.ts';
import { statePaths } from './state-paths.ts';

/**
 * A copy of `env` in which the secrets that `the-loop init` stored fill the gaps. They are not enumerable: our code
 * finds them by name, but no copy of the environment has them, and so neither does an agent. Pass the result on as it is.
 */
export function withStoredSecrets(config: Config, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const paths = statePaths(config.state.root);
  const completed = { ...env };
  const fill = (name: string | undefined, file: string): void => {
    const value = readSecretFile(file);
    if (name && value) Object.defineProperty(completed, name, { value, enumerable: false });
  };
  if (!githubToken(config, env)) fill(config.integrations.github.api.tokenEnv[0], paths.githubToken);
  if (!webhookSecret(config, env)) fill(config.webhooks.ghWebhook.secretEnv, paths.webhookSecret);
  return completed;
}
