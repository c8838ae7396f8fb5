import type { Config } from '../../../../libs/config/schema.ts';

export interface ConfigGap {
  problem: string;
  fix: string;
}

/** Ways in which a valid config still lets no comment reach an agent. */
export function configGaps({ polling, webhooks, routing }: Config): ConfigGap[] {
  const gaps: ConfigGap[] = [];
  const listsRepositories = polling.sources.some(({ repos }) => repos.length > 0);
  if (!polling.enabled && !webhooks.ghWebhook.enabled) {
    const fix = 'turn on polling.enabled or webhooks.ghWebhook.enabled, or run `the-loop init`';
    gaps.push({ problem: 'nothing can come in, as polling and the webhook are both off', fix });
  } else if (polling.enabled && !listsRepositories) {
    gaps.push({ problem: 'polling has no repository to watch', fix: 'list one under polling.sources' });
  }
  if (routing.authorizedUsers.length === 0)
    gaps.push({ problem: 'nobody is authorized', fix: 'add your GitHub login to routing.authorizedUsers' });
  if (!routing.enabled) gaps.push({ problem: 'no event is acted on', fix: 'turn on routing.enabled' });
  return gaps;
}
