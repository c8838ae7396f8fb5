import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createAppAuth } from '@octokit/auth-app';
import type { Octokit } from '@octokit/rest';
import type { Config } from '../../../config/schema.ts';
import { githubToken } from '../../../config/secrets.ts';
import { peopleOn } from '../../../config/settings.ts';
import { type Finding, failed, passed, warned } from '../../../domain/finding.ts';
import { originAt, tokenLogin } from '../../../machine/git-login.ts';
import { runProgram } from '../../../machine/programs.ts';
import { errorText } from '../../../text/error-text.ts';
import { checkAccount, type Person, polledRepositories, settingsOf, type WatchedRepository } from '../../setup.ts';
import { readAppKey } from '../app.ts';
import { describeLack, PERMISSIONS } from '../permissions.ts';
import { connect, findLabel, labelFix, ownerAndRepo, repositoryOfRemote, statusOf } from './access.ts';

/** Gives the token for a repository. */
type Reach = (repository: string) => Promise<string>;

/** How GitHub took the credentials and, unless it refused them, the way to a repository. */
interface SignIn {
  finding: Finding;
  reach?: Reach;
  owner?: Person;
}

export async function examine(config: Config, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const { id: appId } = config.integrations.github.app;
  const { finding, reach, owner } = await (appId === undefined
    ? signInWithToken(config, env)
    : signInAsApp(config, env, appId));
  const accepted = [finding, ...(owner ? checkAccount('account', owner, peopleOn(config, 'github')) : [])];
  if (!reach) return accepted;

  const watched = await watchedRepositories(config);
  if (watched.length === 0) {
    const fix = 'list it under polling.sources, or run this in a clone of it';
    return [...accepted, warned('repository', 'none is known, so access, push and label were not checked', fix)];
  }
  const checks = watched.map((each) => checkRepository(config, reach, each));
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
): Promise<Finding[]> {
  const [access, labelled] = [`access ${repository}`, `label ${repository}`];
  const isApp = config.integrations.github.app.id !== undefined;
  try {
    const token = await reach(repository);
    const github = connect(config, token);
    const { data } = await github.repos.get(ownerAndRepo(repository));
    const hasLabel = (await findLabel(github, repository, label)) === 'present';
    const url =
      settingsOf(config, 'github', repository).workspace.cloneProtocol === 'ssh' ? data.ssh_url : data.clone_url;
    return [
      data.archived
        ? failed(access, 'it is archived, so nothing can be posted', 'unarchive it')
        : passed(access, `the ${isApp ? 'App' : 'token'} can read it`),
      ...(await checkPermissions(github, data.full_name, data.default_branch)),
      await checkPush(config, repository, url, token),
      hasLabel
        ? passed(labelled, `"${label}" exists`)
        : failed(labelled, `there is no label "${label}"`, labelFix(repository, label)),
    ];
  } catch (thrown) {
    const grant = isApp ? 'install the App on it with' : 'give the token';
    const fix = `check the name, and ${grant} read and write access to its issues and pull requests`;
    return [failed(access, errorText(thrown), fix)];
  }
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

const UNATTENDED = {
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS: 'false',
  SSH_ASKPASS_REQUIRE: 'force',
};
const SETTINGS = ['core.hooksPath=/dev/null', 'protocol.ext.allow=never', 'commit.gpgSign=false'];
const AUTHOR = ['user.name=the-loop', 'user.email=the-loop@localhost'];

/** A dry run sends nothing, but the server asks for the same login: the machine's, and then our token. */
async function checkPush(config: Config, repository: string, url: string, token: string): Promise<Finding> {
  const [routing, { integrations }] = [settingsOf(config, 'github', repository), config];
  const check = `push ${repository}`;
  const cwd = await mkdtemp(join(tmpdir(), 'the-loop-doctor-'));
  const env = { ...process.env, ...UNATTENDED, GIT_DIR: join(cwd, '.git'), GIT_WORK_TREE: cwd };
  const git = async (args: string[], login?: ReturnType<typeof tokenLogin>): Promise<string | undefined> => {
    const settings = [...SETTINGS, ...AUTHOR, ...(login?.settings ?? [])].flatMap((setting) => ['-c', setting]);
    const options = { cwd, env: { ...env, ...login?.env } };
    return (await runProgram(routing.workspace.gitBinary, [...settings, ...args], options)).error;
  };
  const push = ['push', '--dry-run', '--force', '--', url, 'HEAD:refs/heads/the-loop-doctor'];
  // An unconfined agent pushes by itself, and has no token of ours.
  const tokenHost = new URL(integrations.github.api.baseUrl).host.replace(/^api\./, '');
  const origin = routing.sandbox.enabled ? originAt(tokenHost, url) : undefined;
  const ownLogin =
    routing.workspace.cloneProtocol === 'ssh'
      ? 'give this user an ssh key with write access, which needs no passphrase prompt'
      : 'run `gh auth login` and `gh auth setup-git` with an account that has write access';
  try {
    const unready =
      (await git(['init', '--quiet'])) ?? (await git(['commit', '--quiet', '--allow-empty', '-m', 'check']));
    let error = unready ?? (await git(push));
    if (!error) return passed(check, `this machine's git login may push to ${url}`);
    if (origin && !unready) error = await git(push, tokenLogin(origin, token));
    if (!error) return passed(check, `the-loop's token may push to ${url}`);
    const fix = origin ? `give the-loop's token write access to Contents, or ${ownLogin}` : ownLogin;
    return failed(check, `an agent could not push to ${url}: ${wordGitError(error).replaceAll(token, '***')}`, fix);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** Git names the prompt that we turned off, which the operator never set. */
function wordGitError(error: string): string {
  return error.includes('unable to read askpass response') ? 'git has no login for it' : error;
}
