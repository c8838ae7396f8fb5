import { z } from 'zod';
import type { Config } from '../../../config/schema.ts';
import { webhookSecret } from '../../../config/secrets.ts';
import { type Finding, failed, passed, warned } from '../../../domain/finding.ts';
import { isSameLabel } from '../../../domain/hearing.ts';
import { errorText } from '../../../text/error-text.ts';
import { checkPeople } from '../../check-people.ts';
import { checkPush } from '../../check-push.ts';
import { ifAllowed, ifThere, statusOf } from '../../errors.ts';
import { checkAccount, polledRepositories, settingsOf, type WatchedRepository } from '../../setup.ts';
import { type GiteaApi, giteaApi } from '../api.ts';
import { gitAccess } from '../code-host.ts';
import { labelSchema, repositorySchema, toCode } from '../objects.ts';
import { giteaPeople } from '../people.ts';
import { gitea } from '../platform.ts';
import { checkWebhook } from './check-webhook.ts';
import { repositoryOfRemote } from './site.ts';

export const TOKEN_FIX =
  'export GITEA_TOKEN with a token from Settings > Applications that has the scopes write:issue, write:repository and read:user';

export const personSchema = z.object({ login: z.string(), id: z.number() });
const detailsSchema = repositorySchema.extend({
  html_url: z.string(),
  archived: z.boolean(),
  permissions: z.object({ push: z.boolean() }),
});

export async function examine(config: Config, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const api = giteaApi(config, env);
  const site = await checkSite(api);
  if (!api.token()) return [site, failed('gitea token', 'there is no Gitea token', TOKEN_FIX)];
  if (site.status === 'failed') return [site];
  const findings = [site, ...(await checkToken(api, config))];
  if (findings.some(({ status }) => status === 'failed')) return findings;

  const watched = await watchedRepositories(config);
  if (watched[0]) findings.push(await checkScopes(api, watched[0].repository));
  else {
    const fix = 'list it under polling.sources with `provider: gitea`, or run this in a clone of it';
    findings.push(warned('gitea repository', 'none is known, so scopes, access and label were not checked', fix));
  }
  // One at a time, since a test of the webhook may take its port.
  for (const each of watched) findings.push(...(await checkRepository(api, config, env, each)));
  return findings;
}

/** A webhook needs no list of repositories, so the clone that we stand in is the next best. */
async function watchedRepositories(config: Config): Promise<WatchedRepository[]> {
  const polled = polledRepositories(config, gitea.name);
  const repository = polled.length === 0 && (await repositoryOfRemote(config));
  return repository ? [{ repository, label: settingsOf(config, gitea.name, repository).autoExecuteLabel }] : polled;
}

async function checkSite(api: GiteaApi): Promise<Finding> {
  try {
    const { version } = await api.get('/version', z.object({ version: z.string() }));
    return passed('gitea', `${api.site} runs ${version}`);
  } catch (thrown) {
    // It refuses a bad token even here, and a closed site refuses everyone without one.
    if (statusOf(thrown) === 401 || statusOf(thrown) === 403) return passed('gitea', `${api.site} answers`);
    return failed('gitea', errorText(thrown), 'check the network and integrations.gitea.baseUrl');
  }
}

async function checkToken(api: GiteaApi, config: Config): Promise<Finding[]> {
  try {
    const owner = await api.get('/user', personSchema);
    const known = passed('gitea token', `${api.site} knows it as ${owner.login}`);
    return [known, ...checkAccount('gitea account', owner, config, gitea.name)];
  } catch (thrown) {
    // A token that may not read its own user can still see the repositories.
    return [(statusOf(thrown) === 403 ? warned : failed)('gitea token', errorText(thrown), TOKEN_FIX)];
  }
}

/** A token cannot ask for its scopes. Gitea checks them before it refuses a request as empty, so these change nothing. */
async function checkScopes(api: GiteaApi, repository: string): Promise<Finding> {
  const lacking: string[] = [];
  for (const [scope, path] of Object.entries({ 'write:issue': 'issues/0/comments', 'write:repository': 'pulls' })) {
    await api.fetch('POST', `/repos/${repository}/${path}`, {}).catch((thrown: unknown) => {
      if (statusOf(thrown) === 403 && errorText(thrown).includes('scope')) lacking.push(scope);
    });
  }
  return lacking.length === 0
    ? passed('gitea scopes', 'the token may write issues and repositories')
    : failed('gitea scopes', `the token lacks ${lacking.join(' and ')}`, TOKEN_FIX);
}

async function checkRepository(
  api: GiteaApi,
  config: Config,
  env: NodeJS.ProcessEnv,
  watched: WatchedRepository,
): Promise<Finding[]> {
  const { repository, label } = watched;
  const named = (check: string): string => `${check} ${gitea.name}:${repository}`;
  const webhook = gitea.webhook(config);
  const secret = webhookSecret(webhook, env);
  const grant = "give the token's user write access to it";
  try {
    const details = await api.get(`/repos/${repository}`, detailsSchema);
    const { archived, permissions, html_url: address } = details;
    const { cloneUrl = '', sshUrl = '' } = toCode(api.site, details);
    await ifThere(api.fetch('GET', `/repos/${repository}/issues?limit=1`));
    const findings = [passed(named('access'), 'the token can read it, and its user may write')];
    if (!permissions.push) findings[0] = failed(named('access'), "the token's user may only read it", grant);
    if (archived) findings[0] = failed(named('access'), 'it is archived, so nothing can be posted', 'unarchive it');
    if (!gitea.splitUrl(address, config)) {
      const detail = `Gitea calls it ${address}, and commands will not know such addresses`;
      findings.push(warned(named('address'), detail, "make integrations.gitea.baseUrl and Gitea's ROOT_URL the same"));
    }
    const settings = settingsOf(config, gitea.name, repository);
    const fixes = { token: `${grant}, and the token write:repository`, login: 'give git a login for it' };
    const remote = { ...gitAccess(api), cloneUrl, sshUrl, token: api.token() ?? '' };
    return [
      ...findings,
      await checkPush(named('push'), settings, remote, fixes),
      (await hasLabel(api, repository, label))
        ? passed(named('label'), `"${label}" exists`)
        : failed(named('label'), `there is no label "${label}"`, labelFix(repository, label, config)),
      ...(await checkPeople(named('people'), giteaPeople(api), repository, settings)),
      ...(webhook.enabled && secret ? [await checkWebhook(api, config, repository, secret)] : []),
    ];
  } catch (thrown) {
    return [failed(named('access'), errorText(thrown), `check the name, and ${grant}`)];
  }
}

/** An organisation's labels hold in all of its repositories. */
export async function hasLabel(api: GiteaApi, repository: string, label: string): Promise<boolean> {
  const own = await api.all(`/repos/${repository}/labels`, labelSchema);
  const shared = (await ifAllowed(api.all(`/orgs/${repository.split('/')[0]}/labels`, labelSchema))) ?? [];
  return [...own, ...shared].some(({ name }) => isSameLabel(name, label));
}

export function labelFix(repository: string, _label: string, { integrations }: Config): string {
  return `create it at ${integrations.gitea.baseUrl}/${repository}/labels`;
}
