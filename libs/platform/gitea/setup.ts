import { z } from 'zod';
import type { Config } from '../../config/schema.ts';
import { giteaToken } from '../../config/secrets.ts';
import { peopleOn } from '../../config/settings.ts';
import { type Finding, failed, passed, warned } from '../../domain/finding.ts';
import { errorText } from '../../text/error-text.ts';
import { ifAllowed, ifThere, statusOf } from '../errors.ts';
import { checkAccount, type PlatformSetup, polledRepositories, type WatchedRepository } from '../setup.ts';
import { type GiteaApi, giteaApi } from './api.ts';

const TOKEN_FIX =
  'export GITEA_TOKEN with a token from Settings > Applications that may write issues and read repositories and its user';

const labelSchema = z.object({ name: z.string() });

export const giteaSetup: PlatformSetup = {
  examine,
  tokenVariable: 'GITEA_TOKEN',
  token: (_config, env) => giteaToken(env),
};

async function examine(config: Config, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const api = giteaApi(config, env);
  const { baseUrl } = config.integrations.gitea;
  const site = await checkSite(api, baseUrl);
  if (!giteaToken(env)) return [site, failed('gitea token', 'there is no Gitea token', TOKEN_FIX)];
  if (site.status === 'failed') return [site];
  const token = await checkToken(api, config);
  if (token[0]?.status === 'failed') return [site, ...token];

  const polled = polledRepositories(config, 'gitea');
  if (polled.length === 0) {
    const fix = 'list it under polling.sources, with `provider: gitea`';
    return [site, ...token, warned('gitea repository', 'none is known, so access and label were not checked', fix)];
  }
  return [site, ...token, ...(await Promise.all(polled.map((each) => checkRepository(api, baseUrl, each)))).flat()];
}

async function checkSite(api: GiteaApi, baseUrl: string): Promise<Finding> {
  try {
    const { version } = await api.get('/version', z.object({ version: z.string() }));
    return passed('gitea', `${baseUrl} runs ${version}`);
  } catch (thrown) {
    // It refuses a bad token even here, and a closed site refuses everyone without one.
    if (statusOf(thrown) === 401 || statusOf(thrown) === 403) return passed('gitea', `${baseUrl} answers`);
    return failed('gitea', errorText(thrown), 'check the network and integrations.gitea.baseUrl');
  }
}

async function checkToken(api: GiteaApi, config: Config): Promise<Finding[]> {
  try {
    const owner = await api.get('/user', z.object({ login: z.string(), id: z.number() }));
    const known = passed('gitea token', `${config.integrations.gitea.baseUrl} knows it as ${owner.login}`);
    return [known, ...checkAccount('gitea account', owner, peopleOn(config, 'gitea'))];
  } catch (thrown) {
    // A token that may not read its own user can still see the repositories.
    return [(statusOf(thrown) === 403 ? warned : failed)('gitea token', errorText(thrown), TOKEN_FIX)];
  }
}

async function checkRepository(
  api: GiteaApi,
  baseUrl: string,
  { repository, label }: WatchedRepository,
): Promise<Finding[]> {
  const [access, labelled] = [`access gitea:${repository}`, `label gitea:${repository}`];
  try {
    const { archived } = await api.get(`/repos/${repository}`, z.object({ archived: z.boolean() }));
    // A token's scope for issues is apart from that for repositories.
    await ifThere(api.fetch('GET', `/repos/${repository}/issues?limit=1`));
    return [
      archived
        ? failed(access, 'it is archived, so nothing can be posted', 'unarchive it')
        : passed(access, 'the token can read it'),
      (await hasLabel(api, repository, label))
        ? passed(labelled, `"${label}" exists`)
        : failed(labelled, `there is no label "${label}"`, `create it at ${baseUrl}/${repository}/labels`),
    ];
  } catch (thrown) {
    return [failed(access, errorText(thrown), "check the name, and give the token's user write access to its issues")];
  }
}

/** An organisation's labels hold in all of its repositories. */
async function hasLabel(api: GiteaApi, repository: string, label: string): Promise<boolean> {
  const own = await api.all(`/repos/${repository}/labels`, labelSchema);
  const shared = (await ifAllowed(api.all(`/orgs/${repository.split('/')[0]}/labels`, labelSchema))) ?? [];
  return [...own, ...shared].some(({ name }) => name.toLowerCase() === label.toLowerCase());
}
