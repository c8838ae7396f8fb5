import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { GitHubClient } from '../../libs/platform/github/client.ts';
import { serve, useContexts } from './context.ts';

const setUp = useContexts();
const pem = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' });
const OWNERS = ['acme', 'other'];

/** An Enterprise Server's App endpoints, in front of the stand-in. A token sees only its own owner. */
async function setUpApp(key = pem.replaceAll('\n', '\\n')) {
  /** Whose installation has the repository `acme/shop`. */
  const shop = { owner: 'acme' };
  const tokens = { valid: new Map(), minted: 0, lifetimeMs: 3_600_000 };
  const origin = await serve(async ({ method, url, headers }, body) => {
    const path = url.replace('/api/v3', '');
    if (path === '/app') return [200, { slug: 'acme-loop' }];
    if (path.startsWith('/app/installations?')) return [200, [{ id: 2 }, { id: 1 }]];
    if (path.endsWith('/installation')) {
      const id = OWNERS.indexOf(path.startsWith('/repos/acme/shop/') ? shop.owner : path.split('/')[2]) + 1;
      return id ? [200, { id }] : [404, { message: 'Not Found' }];
    }
    if (path.endsWith('/access_tokens')) {
      const token = `installation-${++tokens.minted}`;
      tokens.valid.set(token, OWNERS[path.split('/')[3] - 1]);
      return [201, { token, expires_at: new Date(Date.now() + tokens.lifetimeMs).toISOString() }];
    }
    const owner = tokens.valid.get(headers.authorization.split(' ')[1]);
    if (!owner) return [401, { message: 'Bad credentials' }];
    if (owner !== (path.startsWith('/repos/acme/site') ? 'acme' : shop.owner)) return [404, { message: 'Not Found' }];
    const answer = await fetch(scene.github.url + path, {
      method,
      body: body || undefined,
      headers: { authorization: `token ${scene.github.token}`, 'content-type': 'application/json' },
    });
    return [answer.status, await answer.json()];
  });
  const github = { api: { baseUrl: `${origin}/api/v3` }, app: { id: 7 } };
  const scene = await setUp({ github, env: { THE_LOOP_GH_APP_PRIVATE_KEY: key } });
  const target = { owner: 'acme', repo: 'shop', issue_number: scene.issue.number };
  return { ...scene, shop, tokens, target, client: new GitHubClient(scene.context).octokit };
}

test('fetches and posts go on when the token has expired', async () => {
  const { client, tokens, target, issue } = await setUpApp();
  await Promise.all([client.issues.get(target), client.issues.get(target)]);
  expect(tokens.minted).toBe(1);
  tokens.valid.clear();
  await client.issues.createComment({ ...target, body: 'once' });
  tokens.valid.clear();
  expect((await client.issues.listComments(target)).data).toHaveLength(1);
  expect(issue.posted()).toHaveLength(1);
  expect(tokens.minted).toBe(3);
});

test("git gets a token for the repository's owner, and never one that has expired", async () => {
  const { context, tokens } = await setUpApp();
  const token = (owner) => context.platforms.codeHost({ provider: 'github' }).git.token({ owner, repo: 'shop' });
  tokens.lifetimeMs = 0;
  const first = await token('acme');
  expect(tokens.valid.get(first)).toBe('acme');
  expect(await token('acme')).not.toBe(first);
  expect(tokens.valid.get(await token('other'))).toBe('other');
});

test('a link that names a repository by id finds its installation', async () => {
  const { client } = await setUpApp();
  const { data } = await client.repos.get({ owner: 'acme', repo: 'shop' });
  expect((await client.request(`GET /repositories/${data.id}`)).data.full_name).toBe('acme/shop');
});

test("a repository that passes to another owner takes that one's installation, and its old neighbours do not", async () => {
  const { client, shop, github, tokens, target, context } = await setUpApp();
  github.createRepo('acme/site');
  const gitToken = () => context.platforms.codeHost({ provider: 'github' }).git.token(target);
  await Promise.all([client.issues.get(target), gitToken()]);
  shop.owner = 'other';
  expect((await client.issues.get(target)).status).toBe(200);
  expect((await client.repos.get({ owner: 'acme', repo: 'site' })).status).toBe(200);
  expect(tokens.valid.get(await gitToken())).toBe('other');
});

test('a missing installation is named', async () => {
  const { client } = await setUpApp();
  await expect(client.repos.get({ owner: 'third', repo: 'x' })).rejects.toThrow('not installed on third/x');
});

test.each(['', 'not a key'])('the key %j is refused with the variable to set', async (key) => {
  const { client, target } = await setUpApp(key);
  await expect(client.issues.get(target)).rejects.toThrow('THE_LOOP_GH_APP_PRIVATE_KEY');
});

test('it is mentioned by its slug, and reads a team through the installation that can see it', async () => {
  const { context, github } = await setUpApp();
  github.teams.set('acme/devs', ['carol', 'dave']);
  const { people } = context.platforms.tracker({ provider: 'github' });
  expect(await people.readOwnAccount()).toEqual({ login: 'acme-loop' });
  expect((await people.readMembers({ owner: 'acme', repo: 'shop' }, 'team:acme/devs')).ids).toHaveLength(2);
});
