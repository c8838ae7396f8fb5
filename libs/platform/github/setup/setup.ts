import type { Config } from '../../../config/schema.ts';
import { githubToken } from '../../../config/secrets.ts';
import { defaultSecretVariable } from '../../../config/sections/webhooks.ts';
import { runProgram } from '../../../machine/programs.ts';
import { type Account, type FoundToken, LABEL_LOOK, type PlatformSetup } from '../../setup.ts';
import { connect, findLabel, hostOfApi, labelFix, ownerAndRepo, repositoryOfRemote, statusOf } from './access.ts';
import { examine } from './examine.ts';

export const githubSetup: PlatformSetup = {
  examine,
  tokenVariable: 'GH_TOKEN',
  token: githubToken,
  composeProblems,
  sections: ({ apiUrl, webhook, webhookPort }) => ({
    webhooks: webhook || webhookPort ? { ghWebhook: { enabled: webhook, port: webhookPort } } : undefined,
    integrations: apiUrl ? { github: { api: { baseUrl: apiUrl } } } : undefined,
  }),
  findToken,
  signInAdvice: 'export GH_TOKEN, or run `gh auth login`',
  repositoryOfRemote,
  account,
  labelFix,
};

function composeProblems({ webhooks, integrations: { github } }: Config): string[] {
  const problems: string[] = [];
  if (webhooks.ghWebhook.secretEnv !== defaultSecretVariable) problems.push('remove webhooks.ghWebhook.secretEnv');
  if (!github.api.tokenEnv.includes('GH_TOKEN')) problems.push('add GH_TOKEN to integrations.github.api.tokenEnv');
  if (github.app.privateKeyFile)
    problems.push('replace integrations.github.app.privateKeyFile with THE_LOOP_GH_APP_PRIVATE_KEY in .env');
  return problems;
}

async function findToken(config: Config): Promise<FoundToken | undefined> {
  for (const source of config.integrations.github.api.tokenEnv) {
    const value = process.env[source]?.trim();
    if (value) return { value, source };
  }
  const { output } = await runProgram('gh', ['auth', 'token', '--hostname', hostOfApi(config)]);
  return output ? { value: output, source: '`gh auth token`' } : undefined;
}

function account(config: Config, token: string): Account {
  const github = connect(config, token);
  return {
    async owner() {
      try {
        const { login, id } = (await github.users.getAuthenticated()).data;
        return { outcome: 'known', login, id };
      } catch (thrown) {
        if (statusOf(thrown) === 401) return { outcome: 'refused', by: config.integrations.github.api.baseUrl };
        throw thrown;
      }
    },
    async findPerson(username) {
      try {
        const { login, id } = (await github.users.getByUsername({ username })).data;
        return { login, id };
      } catch (thrown) {
        if (statusOf(thrown) === 404) return undefined;
        throw thrown;
      }
    },
    async findLabel(repository, label) {
      // A repository that cannot be seen would pass for one without the label.
      await github.repos.get(ownerAndRepo(repository));
      return findLabel(github, repository, label);
    },
    async createLabel(repository, name) {
      await github.issues.createLabel({ ...ownerAndRepo(repository), name, ...LABEL_LOOK });
    },
  };
}
