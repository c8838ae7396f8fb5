import { chatWebhookUrl, platformTokenNames, secretVariableNames } from '../config/secrets.ts';
import { secretsIn } from '../text/mask-secrets.ts';
import { readSecretFile } from './secret-file.ts';
import type { ServiceContext } from './service.ts';
import { statePaths } from './state-paths.ts';
import { listStoredSecrets } from './stored-secrets.ts';

/** All that this process can see. Under compose that differs from one service to the next. */
export function knownSecrets({ config, env, redisUrl }: ServiceContext): (string | undefined)[] {
  const { adminToken, redisPassword } = statePaths(config().state.root);
  const names = [...secretVariableNames(config()), ...platformTokenNames(config())];
  return [
    ...secretsIn(env, names),
    ...secretsIn({ redisUrl }),
    ...[adminToken, redisPassword, ...listStoredSecrets(config()).map(({ file }) => file)].map(readSecretFile),
    chatWebhookUrl(config(), env),
  ];
}
