import { createAppAuth } from '@octokit/auth-app';
import type { Octokit } from '@octokit/rest';
import type { ServiceContext } from '../../runtime/service.ts';
import { readAppKey } from './app-key.ts';
import { bareClient } from './bare-client.ts';
import { statusOf } from './classify-failure.ts';
import { CredentialsError } from './errors.ts';
import { withinLimits } from './within-limits.ts';

export interface RepositoryName {
  owner: string;
  repo: string;
}

/** A token must outlast the clone that it is given to. */
const RENEW_BEFORE_MS = 600_000;

/** A GitHub App's installations and their tokens. */
export class App {
  readonly #context: ServiceContext;
  readonly #github: Octokit;
  readonly #byOwner = new Map<string, number>();
  readonly #tokens = new Map<number, { token: Promise<string>; renewAt: number }>();

  constructor(context: ServiceContext, appId: number) {
    this.#context = context;
    this.#github = bareClient(context.config());
    this.#github.hook.wrap('request', async (request, options) => {
      const privateKey = await readAppKey(context.config(), context.env);
      const { token } = await createAppAuth({ appId, privateKey })({ type: 'app' });
      options.headers.authorization = `bearer ${token}`;
      return withinLimits(context, () => request(options));
    });
  }

  /** The one installation for a repository. Without a repository, all of them. */
  async installations(repository: RepositoryName | undefined): Promise<[number, ...number[]]> {
    const { installationId } = this.#context.config().integrations.github.app;
    if (installationId !== undefined) return [installationId];
    if (repository) return [await this.#installationOn(repository)];
    const [first, ...others] = await this.#github.paginate(this.#github.apps.listInstallations, { per_page: 100 });
    if (!first) throw new CredentialsError('the GitHub App is not installed anywhere; install it on your repositories');
    return [first.id, ...others.map(({ id }) => id)];
  }

  /** Callers that come together share one request. */
  token(installation: number): Promise<string> {
    const held = this.#tokens.get(installation);
    if (held && held.renewAt > Date.now()) return held.token;
    const fresh = {
      renewAt: Number.POSITIVE_INFINITY,
      token: this.#github.apps.createInstallationAccessToken({ installation_id: installation }).then(
        ({ data }): string => {
          const expiresAt = Date.parse(data.expires_at);
          fresh.renewAt = expiresAt - Math.min(RENEW_BEFORE_MS, (expiresAt - Date.now()) / 2);
          return data.token;
        },
        (error: unknown): never => {
          this.#tokens.delete(installation);
          if (statusOf(error) !== 404) throw error;
          // An App that is installed again gets a new id.
          this.#byOwner.clear();
          throw new CredentialsError(
            `the GitHub App has no installation ${installation}; install it, and check integrations.github.app.installationId`,
          );
        },
      ),
    };
    this.#tokens.set(installation, fresh);
    return fresh.token;
  }

  /** Drops a token that GitHub refused, unless another caller has replaced it already. */
  forget(installation: number, token: Promise<string>): void {
    if (this.#tokens.get(installation)?.token === token) this.#tokens.delete(installation);
  }

  async #installationOn({ owner, repo }: RepositoryName): Promise<number> {
    const known = this.#byOwner.get(owner.toLowerCase());
    if (known !== undefined) return known;
    const { data } = await this.#github.apps.getRepoInstallation({ owner, repo }).catch((error: unknown) => {
      if (error instanceof Error && statusOf(error) === 404)
        error.message = `the GitHub App is not installed on ${owner}/${repo}, or there is no such repository`;
      throw error;
    });
    this.#byOwner.set(owner.toLowerCase(), data.id);
    return data.id;
  }
}

export function configuredApp(context: ServiceContext): App | undefined {
  const { id } = context.config().integrations.github.app;
  return id === undefined ? undefined : new App(context, id);
}
