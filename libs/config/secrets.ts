import type { Config } from './schema.ts';
import { defaultChatVariable } from './sections/integrations.ts';
import { defaultSecretVariable } from './sections/webhooks.ts';

export const APP_KEY_VARIABLE = 'THE_LOOP_GH_APP_PRIVATE_KEY';

/** A blank secret counts as none: anyone could sign with it. Any other is kept byte for byte. */
export function webhookSecret({ secretEnv }: { secretEnv: string }, env: NodeJS.ProcessEnv): string | undefined {
  const secret = env[secretEnv];
  return secret?.trim() ? secret : undefined;
}

export function githubToken(config: Config, env: NodeJS.ProcessEnv): string | undefined {
  return config.integrations.github.api.tokenEnv.map((name) => env[name]?.trim()).find(Boolean);
}

export function giteaToken(env: NodeJS.ProcessEnv): string | undefined {
  return env.GITEA_TOKEN?.trim() || undefined;
}

export type StoredKind = 'token' | 'webhookSecret';

/** What `the-loop init` stores for each platform: the file's name, and the variables that win over it. It stands in for the first. */
export function storedSecrets(
  config: Config,
): Record<string, Record<StoredKind, [file: string, ...variables: string[]]>> {
  return {
    github: {
      token: ['github-token', ...config.integrations.github.api.tokenEnv],
      webhookSecret: ['webhook-secret', config.webhooks.ghWebhook.secretEnv],
    },
    gitea: {
      token: ['gitea-token', 'GITEA_TOKEN'],
      webhookSecret: ['gitea-webhook-secret', 'THE_LOOP_GITEA_WEBHOOK_SECRET'],
    },
  };
}

export function chatWebhookUrl({ notifications: { webhook } }: Config, env: NodeJS.ProcessEnv): string | undefined {
  return env[webhook.urlEnv]?.trim() || webhook.url || undefined;
}

/** An agent gets one of these only if `routing.passEnv` names it. */
export function platformTokenNames(config: Config): string[] {
  return [...new Set([...config.integrations.github.api.tokenEnv, 'GH_TOKEN', 'GITHUB_TOKEN', 'GITEA_TOKEN'])];
}

/** Variables that an agent never gets, whatever `routing.passEnv` says. */
export function secretVariableNames(config: Config): string[] {
  return [
    ...new Set([
      config.webhooks.ghWebhook.secretEnv,
      defaultSecretVariable,
      'THE_LOOP_GITEA_WEBHOOK_SECRET',
      'THE_LOOP_ADMIN_TOKEN',
      'THE_LOOP_REDIS_URL',
      'THE_LOOP_REDIS_PASSWORD',
      APP_KEY_VARIABLE,
      config.notifications.webhook.urlEnv,
      defaultChatVariable,
    ]),
  ];
}

/** Files with secrets that the config names. They may lie anywhere. */
export function secretFiles({ integrations }: Config): string[] {
  return [integrations.github.app.privateKeyFile].flatMap((file) => file || []);
}
