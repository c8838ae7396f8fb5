import type { Octokit } from '@octokit/rest';
import type { Config } from '../../../../../libs/config/schema.ts';
import { githubToken } from '../../../../../libs/config/secrets.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { statusOf } from '../../../../../libs/platform/github/classify-failure.ts';
import { repositoryOfRemote } from '../detect.ts';
import { connectGitHub, failureText, findLabel, labelFix, ownerAndRepo } from '../github-access.ts';
import { type SignIn, signInAsApp } from './check-app.ts';
import { checkPush } from './check-push.ts';

export async function checkGitHub(config: Config, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const { id: appId } = config.integrations.github.app;
  const { finding: accepted, connect } = await (appId === undefined
    ? signInWithToken(config, env)
    : signInAsApp(config, env, appId));
  if (!connect) return [accepted];

  const watched = await watchedRepositories(config);
  if (watched.length === 0) {
    const fix = 'list it under polling.sources, or run this in a clone of it';
    return [accepted, warned('repository', 'none is known, so access, push and label were not checked', fix)];
  }
  const checks = watched.map(({ repository, label }) => checkRepository(config, connect, repository, label));
  return [accepted, ...(await Promise.all(checks)).flat()];
}

async function signInWithToken(config: Config, env: NodeJS.ProcessEnv): Promise<SignIn> {
  const { baseUrl, tokenEnv } = config.integrations.github.api;
  const renew = `export ${tokenEnv[0]}, or run \`gh auth login\` and \`the-loop init --token-only\``;
  const token = githubToken(config, env);
  if (!token) return { finding: failed('token', 'there is no GitHub token', renew) };
  const github = connectGitHub(baseUrl, token);
  const connect = async (): Promise<Octokit> => github;
  try {
    const { login } = (await github.users.getAuthenticated()).data;
    return { finding: passed('token', `${baseUrl} knows it as ${login}`), connect };
  } catch (thrown) {
    // An App's token belongs to no user, and may still see the repositories.
    if (statusOf(thrown) === 403)
      return { finding: warned('token', failureText(thrown), "no action is needed for an App's token"), connect };
    const fix = statusOf(thrown) === 401 ? renew : 'check the network and integrations.github.api.baseUrl';
    return { finding: failed('token', failureText(thrown), fix) };
  }
}

/** A webhook needs no list of repositories, so the clone that we stand in is the next best. */
async function watchedRepositories(config: Config): Promise<{ repository: string; label: string }[]> {
  const { autoExecuteLabel } = config.routing;
  const listed = config.polling.sources.flatMap(({ repos, label }) =>
    repos.map((repository) => ({ repository, label: label || autoExecuteLabel })),
  );
  const repository = listed.length === 0 && (await repositoryOfRemote(config.integrations.github.api.baseUrl));
  return repository ? [{ repository, label: autoExecuteLabel }] : listed;
}

async function checkRepository(
  config: Config,
  connect: (repository: string) => Promise<Octokit>,
  repository: string,
  label: string,
): Promise<Finding[]> {
  const [access, labelled] = [`access ${repository}`, `label ${repository}`];
  const isApp = config.integrations.github.app.id !== undefined;
  try {
    const github = await connect(repository);
    const { data } = await github.repos.get(ownerAndRepo(repository));
    const hasLabel = (await findLabel(github, repository, label)) === 'present';
    const url = config.routing.workspace.cloneProtocol === 'ssh' ? data.ssh_url : data.clone_url;
    return [
      data.archived
        ? failed(access, 'it is archived, so nothing can be posted', 'unarchive it')
        : passed(access, `the ${isApp ? 'App' : 'token'} can read it`),
      await checkPush(config, repository, url),
      hasLabel
        ? passed(labelled, `"${label}" exists`)
        : failed(labelled, `there is no label "${label}"`, labelFix(repository, label)),
    ];
  } catch (thrown) {
    const grant = isApp ? 'install the App on it with' : 'give the token';
    const fix = `check the name, and ${grant} read and write access to its issues and pull requests`;
    return [failed(access, failureText(thrown), fix)];
  }
}
