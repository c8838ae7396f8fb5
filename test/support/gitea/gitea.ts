import { randomBytes } from 'node:crypto';
import { failNextJob } from './actions.ts';
import { apiAt, BOT, MAINTAINER } from './api.ts';
import { browserAt } from './browser.ts';
import { type FrontOptions, startFront } from './front.ts';
import { createRepo, type RepoOptions } from './repo-handle.ts';
import { startServer } from './server.ts';

export { giteaProgram } from './server.ts';

const SCOPES = ['write:issue', 'write:repository', 'read:user', 'read:organization'];

export type Gitea = Awaited<ReturnType<typeof startGitea>>;

/**
 * A real Gitea on loopback, with the users `loop-bot`, `maintainer` and `outsider`.
 * It takes seconds to start, so share one between the tests of a file and give each its own repository.
 */
export async function startGitea({ behind }: { behind?: FrontOptions } = {}) {
  const front = behind && (await startFront(behind));
  const { url, adminToken, ...server } = await startServer({ rootUrl: front?.url });
  front?.passTo(url);
  async function stop(): Promise<void> {
    front?.close();
    await server.stop();
  }
  const api = apiAt(url, `token ${adminToken}`);
  const password = randomBytes(12).toString('hex');
  const organisations = new Map<string, Promise<void>>();

  const createUser = (username: string) =>
    api<{ id: number }>('POST', '/admin/users', {
      body: { username, password, email: `${username}@example.com`, must_change_password: false },
    });

  /** Only a password can make a token. */
  async function createToken(login: string, scopes = SCOPES): Promise<string> {
    const asUser = apiAt(url, `Basic ${Buffer.from(`${login}:${password}`).toString('base64')}`);
    const body = { name: randomBytes(6).toString('hex'), scopes };
    return (await asUser<{ sha1: string }>('POST', `/users/${login}/tokens`, { body })).sha1;
  }

  async function createAccounts(): Promise<string> {
    for (const login of [BOT, MAINTAINER, 'outsider']) await createUser(login);
    return createToken(BOT);
  }

  const token = await createAccounts().catch(async (error: unknown) => {
    await stop();
    throw error;
  });

  return {
    /** The site's address, without a closing slash. */
    url: front?.url ?? url,
    front,
    /** Of every account. */
    password,
    createToken,
    kill: server.kill,
    restart: server.start,
    failNextJob: (fullName: string, log: string[]) => failNextJob(url, api, fullName, log),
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
      return createRepo(api, browserAt(url, password), fullName, { ...options, collaborators });
    },
  };
}
