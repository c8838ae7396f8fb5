import type { Config } from '../../../../libs/config/schema.ts';
import { webhookSecret } from '../../../../libs/config/secrets.ts';
import { peopleOn } from '../../../../libs/config/settings.ts';
import { DEFAULT_PLATFORM, platformsInUse } from '../../../../libs/platform/registry.ts';
import type { WebhookSettings } from '../../../../libs/platform/types.ts';

interface ConfigGap {
  problem: string;
  fix: string;
}

/** Ways in which a valid config still lets no comment reach an agent. */
export function configGaps(config: Config): ConfigGap[] {
  const { polling, routing } = config;
  const platforms = platformsInUse(config);
  const webhooks = platforms.map((platform) => platform.webhook(config));
  const gaps: ConfigGap[] = [];
  if (!polling.enabled && !webhooks.some(({ enabled }) => enabled)) {
    const keys = webhooks.map(({ section }) => `${section}.enabled`).join(' or ');
    const fix = `turn on polling.enabled or ${keys}, or run \`the-loop init\``;
    gaps.push({ problem: 'nothing can come in, as polling and the webhook are both off', fix });
  } else if (polling.enabled && !polling.sources.some(({ repos }) => repos.length > 0)) {
    gaps.push({ problem: 'polling has no repository to watch', fix: 'list one under polling.sources' });
  }
  for (const { name, title } of platforms) {
    if (peopleOn(config, name).length > 0) continue;
    const form = name === DEFAULT_PLATFORM.name ? '' : `, as ${name}:<login>`;
    const problem = `nobody is authorized${routing.authorizedUsers.length > 0 ? ` on ${title}` : ''}`;
    gaps.push({ problem, fix: `add your ${title} login to routing.authorizedUsers${form}` });
  }
  if (!routing.enabled) gaps.push({ problem: 'no event is acted on', fix: 'turn on routing.enabled' });
  return gaps;
}

export function webhooksWithoutSecret(config: Config, env: NodeJS.ProcessEnv): WebhookSettings[] {
  return platformsInUse(config)
    .map((platform) => platform.webhook(config))
    .filter((webhook) => webhook.enabled && !webhookSecret(webhook, env));
}
