import type { Config } from '../../config/schema.ts';
import type { Platform } from '../types.ts';

/** From the config and not from a payload, so that a server with two names has one set of work items. */
function hostIn(config: Config | undefined): string {
  const site = config?.integrations.gitea.baseUrl;
  return site ? new URL(site).host : '';
}

export const gitea: Platform = {
  name: 'gitea',
  title: 'Gitea',
  // Its fork Forgejo answers the same API.
  ciFolders: ['.gitea/workflows', '.gitea/actions', '.forgejo/workflows', '.forgejo/actions'],
  hostIn,
  isInUse: ({ integrations }) => Boolean(integrations.gitea.baseUrl),

  splitUrl(url, config) {
    const site = config?.integrations.gitea.baseUrl;
    if (!site || !url.toLowerCase().startsWith(`${site.toLowerCase()}/`)) return undefined;
    return { host: hostIn(config), path: url.slice(site.length + 1) };
  },

  // The site may be on a sub-path.
  pullUrl: (ticketUrl, { owner, repo, number }) => new URL(`../../../${owner}/${repo}/pulls/${number}`, ticketUrl).href,

  links: (ticketUrl) => ({
    commit: (sha) => new URL(`../commit/${sha}`, ticketUrl).href,
    file: (sha, path) => new URL(`../src/commit/${sha}/${path}`, ticketUrl).href,
    comparison: (from, to) => new URL(`../compare/${from}..${to}`, ticketUrl).href,
  }),

  webhook: ({ webhooks }) => ({
    ...webhooks.giteaWebhook,
    name: 'gitea-webhook',
    section: 'webhooks.giteaWebhook',
    path: '/gitea-webhook',
    secretEnv: 'THE_LOOP_GITEA_WEBHOOK_SECRET',
  }),
};
