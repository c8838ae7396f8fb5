import { createAppAuth } from '@octokit/auth-app';
import type { Octokit } from '@octokit/rest';
import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, passed } from '../../../../../libs/domain/finding.ts';
import { readAppKey } from '../../../../../libs/platform/github/app-key.ts';
import { CredentialsError } from '../../../../../libs/platform/github/errors.ts';
import { connectGitHub, failureText, ownerAndRepo } from '../github-access.ts';

/** How GitHub took the credentials and, unless it refused them, the way to a repository. */
export interface SignIn {
  finding: Finding;
  connect?(repository: string): Promise<Octokit>;
}

export async function signInAsApp(config: Config, env: NodeJS.ProcessEnv, appId: number): Promise<SignIn> {
  const { api, app } = config.integrations.github;
  try {
    const privateKey = await readAppKey(config, env);
    const github = connectGitHub(api.baseUrl, (await createAppAuth({ appId, privateKey })({ type: 'app' })).token);
    const { data } = await github.apps.getAuthenticated();
    return {
      finding: passed('app', `${api.baseUrl} knows it as ${data?.slug ?? appId}`),
      async connect(repository: string): Promise<Octokit> {
        const id = app.installationId ?? (await github.apps.getRepoInstallation(ownerAndRepo(repository))).data.id;
        const { token, permissions } = (await github.apps.createInstallationAccessToken({ installation_id: id })).data;
        if (permissions?.issues !== 'write') throw new CredentialsError('the App may not write to issues');
        return connectGitHub(api.baseUrl, token);
      },
    };
  } catch (thrown) {
    const fix = "check integrations.github.app.id, and that the private key is one of that App's";
    return { finding: failed('app', failureText(thrown), fix) };
  }
}
