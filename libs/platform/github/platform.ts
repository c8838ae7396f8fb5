import type { Platform } from '../types.ts';

export const PUBLIC_HOST = 'github.com';

export function normalHost(host: string): string {
  const lower = host.toLowerCase();
  return lower === `www.${PUBLIC_HOST}` ? PUBLIC_HOST : lower;
}

export const github: Platform = {
  name: 'github',
  title: 'GitHub',
  usualHost: PUBLIC_HOST,
  hasQuota: true,
  hostIn: () => PUBLIC_HOST,

  // It needs no key of its own, so only an installation that is set up for another platform alone goes without it.
  isInUse: ({ integrations, webhooks, polling }) =>
    !integrations.gitea.baseUrl ||
    webhooks.ghWebhook.enabled ||
    polling.sources.some(({ provider }) => provider === 'github'),

  // Any host may be an Enterprise Server.
  splitUrl(url) {
    const [, host, path] = /^https?:\/\/([^/]+)\/(.*)$/i.exec(url) ?? [];
    return host && path ? { host: normalHost(host), path } : undefined;
  },

  webhook: ({ webhooks }) => ({ ...webhooks.ghWebhook, name: 'gh-webhook', section: 'webhooks.ghWebhook' }),
};
