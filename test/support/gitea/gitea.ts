import { randomBytes } from 'node:crypto';
import { apiAt, MAINTAINER } from './api.ts';
import { createRepo, type RepoOptions } from './repo-handle.ts';
import { startServer } from './server.ts';

export { giteaProgram } from './server.ts';

const BOT = 'loop-bot';

export type Gitea = Awaited<ReturnType<typeof startGitea>>;

/**
 * A real Gitea on loopback, with the users `loop-bot`, `maintainer` and `outsider`.
 * It takes seconds to start, so share one between the tests of a file and give each its own repository.
 */
export async function startGitea() {
  const { url, adminToken, stop } = await startServer();
  const api = apiAt(url, `token ${adminToken}`);
  const password = randomBytes(12).toString('hex');
  const organisations = new Map<string, Promise<void>>();

  const createUser = (username: string) =>
    api<{ id: number }>('POST', '/admin/users', {
      body: { username, password, email: `${username}@example.com`, must_change_password: false },
    });

  async function createAccounts(): Promise<string> {
    for (const login of [BOT, MAINTAINER, 'outsider']) await createUser(login);
    // Only a password can make a token.
    const asBot = apiAt(url, `Basic ${Buffer.from(`${BOT}:${password}`).toString('base64')}`);
    const body = { name: 'the-loop', scopes: ['write:issue', 'write:repository', 'read:user', 'read:organization'] };
    return (await asBot<{ sha1: string }>('POST', `/users/${BOT}/tokens`, { body })).sha1;
  }

  const token = await createAccounts().catch(async (error: unknown) => {
    await stop();
    throw error;
  });

  return {
    /** The site's address, without a closing slash. */
    url,
    /** The account that `token` belongs to. It is no administrator. */
    bot: BOT,
    token,
    api,
    createUser,
    stop,

    /** `fullName` is organisation/name. The organisation is made when it is first named. */
    async createRepo(fullName: string, options: RepoOptions = {}) {
      const [username = ''] = fullName.split('/');
      if (!organisations.has(username)) organisations.set(username, api('POST', '/orgs', { body: { username } }));
      await organisations.get(username);
      const collaborators = { [BOT]: 'write', [MAINTAINER]: 'write', ...options.collaborators } as const;
      return createRepo(api, fullName, { ...options, collaborators });
    },
  };
}
