import { z } from 'zod';
import type { Config } from '../../../config/schema.ts';
import { giteaToken } from '../../../config/secrets.ts';
import { ifThere, statusOf } from '../../errors.ts';
import { type Account, LABEL_LOOK, type PlatformSetup } from '../../setup.ts';
import { giteaApi } from '../api.ts';
import { examine, hasLabel, labelFix, personSchema, TOKEN_FIX } from './examine.ts';
import { recognize, repositoryOfRemote } from './site.ts';

export const giteaSetup: PlatformSetup = {
  examine,
  tokenVariable: 'GITEA_TOKEN',
  token: (_config, env) => giteaToken(env),
  mountedFiles: ({ integrations }) => ({ 'integrations.gitea.caFile': integrations.gitea.caFile }),
  recognize,
  sections: ({ apiUrl, caFile, webhook, webhookPort }) => ({
    webhooks:
      webhook || webhookPort
        ? { ghWebhook: webhookPort && { port: webhookPort }, giteaWebhook: webhook && { enabled: true } }
        : undefined,
    integrations: { gitea: { baseUrl: apiUrl, caFile } },
  }),
  async findToken() {
    const value = giteaToken(process.env);
    return value ? { value, source: 'GITEA_TOKEN' } : undefined;
  },
  signInAdvice: TOKEN_FIX,
  repositoryOfRemote,
  account,
  labelFix,
};

function account(config: Config, token: string): Account {
  const api = giteaApi(config, { GITEA_TOKEN: token });
  return {
    async owner() {
      try {
        return { outcome: 'known', ...(await api.get('/user', personSchema)) };
      } catch (thrown) {
        if (statusOf(thrown) === 401) return { outcome: 'refused', by: api.site };
        throw thrown;
      }
    },
    findPerson: (login) => ifThere(api.get(`/users/${encodeURIComponent(login)}`, personSchema)),
    findLabel: async (repository, label) => ((await hasLabel(api, repository, label)) ? 'present' : 'missing'),
    async createLabel(repository, name) {
      await api.post(`/repos/${repository}/labels`, { name, ...LABEL_LOOK }, z.object({}));
    },
  };
}
