import { createPrivateKey } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createAppAuth } from '@octokit/auth-app';
import type { Octokit } from '@octokit/rest';
import { z } from 'zod';
import type { Config } from '../../config/schema.ts';
import { APP_KEY_VARIABLE } from '../../config/secrets.ts';
import type { RepositoryName } from '../../domain/work-item.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import { errorText } from '../../text/error-text.ts';
import { credentialsError, requestError, statusOf } from '../errors.ts';
import { bareClient } from './bare-client.ts';
import { withinLimits } from './limits.ts';

/** Read for each use, so that a replaced key file needs no restart. */
export async function readAppKey(config: Config, env: NodeJS.ProcessEnv): Promise<string> {
  const file = config.integrations.github.app.privateKeyFile;
  const inline = env[APP_KEY_VARIABLE]?.trim();
  // An env file holds one line a variable, so people write the line breaks as \n.
  if (inline) return parseKey(inline.replaceAll('\\n', '\n'), APP_KEY_VARIABLE);
  if (!file) {
    throw credentialsError(
      `the GitHub App has no private key; set ${APP_KEY_VARIABLE} or integrations.github.app.privateKeyFile`,
    );
  }
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw credentialsError(`cannot read integrations.github.app.privateKeyFile: ${errorText(error)}`);
  });
  return parseKey(text, file);
}

function parseKey(pem: string, source: string): string {
  try {
    return createPrivateKey(pem).export({ type: 'pkcs8', format: 'pem' }).toString();
  } catch {
    throw credentialsError(`${source} does not hold a private key; use the whole .pem file from the App's page`);
  }
}

type Name = Pick<RepositoryName, 'owner' | 'repo'>;
type Auth = ReturnType<typeof createAppAuth>;

/** A token must outlast the clone that it is given to. */
const RENEW_BEFORE_MS = 600_000;
const variablesSchema = z.object({ owner: z.string(), repo: z.string() });

/** A GitHub App's installations and their tokens. */
export class App {
  readonly #context: ServiceContext;
  readonly #appId: number;
  readonly #github: Octokit;
  /** Not by owner: a repository that has been transferred still answers to its old name, with its new owner's. */
  readonly #byName = new Map<string, number>();
  /** GitHub's links to further pages name a repository by its id alone. */
  readonly #byRepositoryId = new Map<string, number>();
  #signer: { privateKey: string; auth: Auth } | undefined;

  constructor(context: ServiceContext, appId: number) {
    this.#context = context;
    this.#appId = appId;
    this.#github = bareClient(context.config());
    this.#github.hook.wrap('request', async (request, options) => {
      const { token } = await (await this.#auth())({ type: 'app' });
      options.headers.authorization = `bearer ${token}`;
      return withinLimits(context, () => request(options));
    });
  }

  async tokenFor(repository: Name): Promise<string> {
    // We never learn that git was refused, so this cannot wait for that to find that the repository has moved.
    this.#byName.delete(nameKey(repository));
    const [installation] = await this.#installations(repository);
    return this.#token(installation);
  }

  async slug(): Promise<string> {
    return z.object({ slug: z.string() }).parse((await this.#github.apps.getAuthenticated()).data).slug;
  }

  /** Sends a request with the token of the installation that can see its repository. */
  async send<Response>(
    path: string,
    variables: unknown,
    send: (token: string) => Promise<Response>,
  ): Promise<Response> {
    const repositoryId = /^\/repositories\/(\d+)/.exec(path)?.[1] ?? '';
    const known = this.#byRepositoryId.get(repositoryId);
    const [, owner, repo] = /^\/repos\/([^/]+)\/([^/?]+)/.exec(path) ?? [];
    const named = owner && repo ? { owner, repo } : variablesSchema.safeParse(variables).data;
    let refusal: unknown;
    const isRemembered = named !== undefined && this.#byName.has(nameKey(named));
    const installations = new Set(known === undefined ? await this.#installations(named) : [known]);
    for (const installation of installations) {
      if (repositoryId) this.#byRepositoryId.set(repositoryId, installation);
      try {
        return await send(await this.#token(installation)).catch(async (error: unknown) => {
          if (statusOf(error) !== 401) throw error;
          // A refused request was not carried out, so even a POST may be repeated.
          return send(await this.#token(installation, true));
        });
      } catch (error) {
        if (statusOf(error) !== 304) this.#byRepositoryId.delete(repositoryId);
        if (statusOf(error) !== 404 && statusOf(error) !== 403) throw error;
        refusal = error;
        if (!isRemembered || installations.size > 1) continue;
        // It may have passed to another owner since.
        this.#byName.delete(nameKey(named));
        for (const current of await this.#installations(named)) installations.add(current);
      }
    }
    throw refusal;
  }

  /** It holds the tokens, and is made anew when the key is replaced. */
  async #auth(): Promise<Auth> {
    const privateKey = await readAppKey(this.#context.config(), this.#context.env);
    if (this.#signer?.privateKey !== privateKey)
      this.#signer = {
        privateKey,
        auth: createAppAuth({ appId: this.#appId, privateKey, request: this.#github.request }),
      };
    return this.#signer.auth;
  }

  async #token(installationId: number, refresh = false): Promise<string> {
    const auth = await this.#auth();
    const { token, expiresAt } = await auth({ type: 'installation', installationId, refresh }).catch(
      (error: unknown) => {
        if (statusOf(error) !== 404) throw error;
        // An App that is installed again gets a new id.
        this.#byName.clear();
        throw credentialsError(
          `the GitHub App has no installation ${installationId}; install it, and check integrations.github.app.installationId`,
        );
      },
    );
    return refresh || Date.parse(expiresAt) - Date.now() > RENEW_BEFORE_MS ? token : this.#token(installationId, true);
  }

  /** The one installation for a repository. Without a repository, all of them. */
  async #installations(repository: Name | undefined): Promise<[number, ...number[]]> {
    const { installationId } = this.#context.config().integrations.github.app;
    if (installationId !== undefined) return [installationId];
    if (repository) return [await this.#installationOn(repository)];
    const [first, ...others] = await this.#github.paginate(this.#github.apps.listInstallations, { per_page: 100 });
    if (!first) throw credentialsError('the GitHub App is not installed anywhere; install it on your repositories');
    return [first.id, ...others.map(({ id }) => id)];
  }

  async #installationOn({ owner, repo }: Name): Promise<number> {
    const known = this.#byName.get(nameKey({ owner, repo }));
    if (known !== undefined) return known;
    const { data } = await this.#github.apps.getRepoInstallation({ owner, repo }).catch((error: unknown) => {
      if (statusOf(error) !== 404) throw error;
      throw requestError(
        'GitHub',
        404,
        `the GitHub App is not installed on ${owner}/${repo}, or there is no such repository`,
      );
    });
    this.#byName.set(nameKey({ owner, repo }), data.id);
    return data.id;
  }
}

function nameKey({ owner, repo }: Name): string {
  return `${owner}/${repo}`.toLowerCase();
}
