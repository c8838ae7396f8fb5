import { createAppAuth } from '@octokit/auth-app';
import type { Octokit } from '@octokit/rest';
import type { Config } from '../../../config/schema.ts';
import { githubToken } from '../../../config/secrets.ts';
import { variantsOf } from '../../../config/settings.ts';
import { type Finding, failed, passed, warned } from '../../../domain/finding.ts';
import { runProgram } from '../../../machine/programs.ts';
import { errorText } from '../../../text/error-text.ts';
import { checkPeople } from '../../check-people.ts';
import { checkPush } from '../../check-push.ts';
import { PlatformError } from '../../errors.ts';
import type { People } from '../../people.ts';
import { checkAccount, type Person, polledRepositories, settingsOf, type WatchedRepository } from '../../setup.ts';
import { readAppKey } from '../app.ts';
import { githubPeople } from '../people.ts';
import { describeLack, PERMISSIONS } from '../permissions.ts';
import { localLoginCommand } from '../platform.ts';
import { connect, findLabel, labelFix, ownerAndRepo, repositoryOfRemote, statusOf } from './access.ts';

const PUSH_FIXES = {
  token: "give the-loop's token write access to Contents",
  login: 'run `gh auth login` and `gh auth setup-git` with an account that has write access',
};

/** Gives the token for a repository. */
type Reach = (repository: string) => Promise<string>;

/** How GitHub took the credentials and, unless it refused them, the way to a repository. */
interface SignIn {
  finding: Finding;
  reach?: Reach;
  /** An App's name. */
  slug?: string;
  owner?: Person;
}

export async function examine(config: Config, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const { id: appId } = config.integrations.github.app;
  const { finding, reach, owner, slug } = await (appId === undefined
    ? signInWithToken(config, env)
    : signInAsApp(config, env, appId));
  const accepted = [
    finding,
    ...(owner ? checkAccount('account', owner, config, 'github') : []),
    ...(await checkLocalLogin(config, owner)),
  ];
  if (!reach) return accepted;

  const watched = await watchedRepositories(config);
  if (watched.length === 0) {
    const fix = 'list it under polling.sources, or run this in a clone of it';
    return [...accepted, warned('repository', 'none is known, so access, push and label were not checked', fix)];
  }
  const checks = watched.map((each) => checkRepository(config, reach, each, slug));
  return [...accepted, ...(await Promise.all(checks)).flat()];
}

async function signInWithToken(config: Config, env: NodeJS.ProcessEnv): Promise<SignIn> {
  const { baseUrl, tokenEnv } = config.integrations.github.api;
  const renew = `export ${tokenEnv[0]}, or run \`gh auth login\` and \`the-loop init --token-only\``;
  const token = githubToken(config, env);
  if (!token) return { finding: failed('token', 'there is no GitHub token', renew) };
  const github = connect(config, token);
  const reach = async (): Promise<string> => token;
  try {
    const { login, id } = (await github.users.getAuthenticated()).data;
    return { finding: passed('token', `${baseUrl} knows it as ${login}`), reach, owner: { login, id } };
  } catch (thrown) {
    // An App's token belongs to no user, and may still see the repositories.
    if (statusOf(thrown) === 403)
      return { finding: warned('token', errorText(thrown), "no action is needed for an App's token"), reach };
    const fix = statusOf(thrown) === 401 ? renew : 'check the network and integrations.github.api.baseUrl';
    return { finding: failed('token', errorText(thrown), fix) };
  }
}

async function signInAsApp(config: Config, env: NodeJS.ProcessEnv, appId: number): Promise<SignIn> {
  const { api, app } = config.integrations.github;
  try {
    const privateKey = await readAppKey(config, env);
    const github = connect(config, (await createAppAuth({ appId, privateKey })({ type: 'app' })).token, 'bearer');
    const { data } = await github.apps.getAuthenticated();
    return {
      finding: passed('app', `${api.baseUrl} knows it as ${data?.slug ?? appId}`),
      slug: data?.slug,
      async reach(repository: string): Promise<string> {
        const id = app.installationId ?? (await github.apps.getRepoInstallation(ownerAndRepo(repository))).data.id;
        const { token, permissions } = (await github.apps.createInstallationAccessToken({ installation_id: id })).data;
        if (permissions?.issues !== 'write') throw new Error('the App may not write to issues');
        return token;
      },
    };
  } catch (thrown) {
    const fix = "check integrations.github.app.id, and that the private key is one of that App's";
    return { finding: failed('app', errorText(thrown), fix) };
  }
}

/** A webhook needs no list of repositories, so the clone that we stand in is the next best. */
async function watchedRepositories(config: Config): Promise<WatchedRepository[]> {
  const polled = polledRepositories(config, 'github');
  const repository = polled.length === 0 && (await repositoryOfRemote(config));
  return repository ? [{ repository, label: settingsOf(config, 'github', repository).autoExecuteLabel }] : polled;
}

async function checkRepository(
  config: Config,
  reach: Reach,
  { repository, label }: WatchedRepository,
  slug: string | undefined,
): Promise<Finding[]> {
  const [access, labelled] = [`access ${repository}`, `label ${repository}`];
  const isApp = config.integrations.github.app.id !== undefined;
  try {
    const token = await reach(repository);
    const github = connect(config, token);
    const { data } = await github.repos.get(ownerAndRepo(repository));
    const hasLabel = (await findLabel(github, repository, label)) === 'present';
    const tokenHost = new URL(config.integrations.github.api.baseUrl).host.replace(/^api\./, '');
    const remote = { tokenHost, token, cloneUrl: data.clone_url, sshUrl: data.ssh_url };
    return [
      data.archived
        ? failed(access, 'it is archived, so nothing can be posted', 'unarchive it')
        : passed(access, `the ${isApp ? 'App' : 'token'} can read it`),
      ...(await checkPermissions(github, data.full_name, data.default_branch)),
      await checkPush(`push ${repository}`, settingsOf(config, 'github', repository), remote, PUSH_FIXES),
      hasLabel
        ? passed(labelled, `"${label}" exists`)
        : failed(labelled, `there is no label "${label}"`, labelFix(repository, label)),
      ...(await checkPeople(
        `people ${repository}`,
        peopleThrough(github, slug),
        repository,
        settingsOf(config, 'github', repository),
      )),
    ];
  } catch (thrown) {
    const grant = isApp ? 'install the App on it with' : 'give the token';
    const fix = `check the name, and ${grant} read and write access to its issues and pull requests`;
    return [failed(access, errorText(thrown), fix)];
  }
}

function peopleThrough(octokit: Octokit, slug: string | undefined): People {
  return githubPeople({
    octokit,
    appSlug: async () => slug,
    async allAt(route, schema) {
      const listed = await octokit.paginate(`GET ${route}`, { per_page: 100 }).catch((thrown: unknown) => {
        const isRefused = statusOf(thrown) === 403 || statusOf(thrown) === 404;
        throw isRefused ? new PlatformError({ kind: 'permanent', error: errorText(thrown) }) : thrown;
      });
      return schema.array().parse(listed);
    },
  });
}

/** Nothing tells a token's permissions but trying them. A finding for each that it lacks. */
async function checkPermissions(github: Octokit, repository: string, branch: string): Promise<Finding[]> {
  const probes = [
    [PERMISSIONS.issues, '/issues', failed],
    [PERMISSIONS.pulls, '/pulls', failed],
    [PERMISSIONS.contents, '/contents/', warned],
    [PERMISSIONS.checks, `/commits/${encodeURIComponent(branch)}/check-runs`, warned],
    [PERMISSIONS.statuses, `/commits/${encodeURIComponent(branch)}/status`, warned],
    [PERMISSIONS.actions, '/actions/runs', warned],
  ] as const;
  const check = `permission ${repository}`;
  const findings: Finding[] = [];
  for (const [permission, path, report] of probes) {
    await github.request(`GET /repos/${repository}${path}`, { per_page: 1 }).catch((thrown: unknown) => {
      const { detail, fix } = describeLack(repository, permission, 'read');
      const status = statusOf(thrown) ?? 500;
      // The other refusals come from an empty repository, or a feature that is turned off.
      if (status === 403 && !/rate limit/i.test(errorText(thrown))) findings.push(report(check, detail, fix));
      else if (![404, 409, 410, 422].includes(status))
        findings.push(
          warned(check, `${permission.name} was not checked: ${errorText(thrown)}`, 'run this again later'),
        );
    });
  }
  return findings;
}

/** Outside the sandbox an agent has `gh` as the operator has signed it in. */
async function checkLocalLogin(config: Config, owner: Person | undefined): Promise<Finding[]> {
  const open = variantsOf(config).find(({ settings }) => !settings.sandbox.enabled);
  if (!open) return [];
  const [program, ...args] = localLoginCommand(
    new URL(config.integrations.github.api.baseUrl).host.replace(/^api\./, ''),
  );
  const { output: login } = await runProgram(program, args);
  if (!login || login.toLowerCase() === owner?.login.toLowerCase()) return [];
  const problem = `${login} cannot approve, sign off or waive in the process: \`gh\` is signed in with that login, and an agent can use it, since ${open.section}.sandbox.enabled is false`;
  return [warned('account', problem, 'run `gh auth logout` on this machine, or turn the sandbox on')];
}
