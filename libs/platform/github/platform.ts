import { peopleOn } from '../../config/settings.ts';
import type { Platform } from '../types.ts';

export const PUBLIC_HOST = 'github.com';

export function normalHost(host: string): string {
  const lower = host.toLowerCase();
  return lower === `www.${PUBLIC_HOST}` ? PUBLIC_HOST : lower;
}

export function localLoginCommand(host: string): [string, ...string[]] {
  return ['gh', 'config', 'get', '--host', host, 'user'];
}

export const github: Platform = {
  name: 'github',
  title: 'GitHub',
  usualHost: PUBLIC_HOST,
  hasQuota: true,
  ciFolders: ['.github/workflows', '.github/actions'],
  hostIn: () => PUBLIC_HOST,

  isInUse: (config) =>
    config.webhooks.ghWebhook.enabled ||
    config.polling.sources.some(({ provider }) => provider === 'github') ||
    peopleOn(config, 'github').length > 0,

  // Any host may be an Enterprise Server.
  splitUrl(url) {
    const [, host, path] = /^https?:\/\/([^/]+)\/(.*)$/i.exec(url) ?? [];
    return host && path ? { host: normalHost(host), path } : undefined;
  },

  pullUrl: (ticketUrl, { owner, repo, number }) => new URL(`/${owner}/${repo}/pull/${number}`, ticketUrl).href,

  links: (ticketUrl) => ({
    commit: (sha) => new URL(`../commit/${sha}`, ticketUrl).href,
    file: (sha, path) => new URL(`../blob/${sha}/${path}`, ticketUrl).href,
    comparison: (from, to) => new URL(`../compare/${from}..${to}`, ticketUrl).href,
  }),

  webhook: ({ webhooks }) => ({ ...webhooks.ghWebhook, name: 'gh-webhook', section: 'webhooks.ghWebhook' }),
};
