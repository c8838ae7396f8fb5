import type { Octokit } from '@octokit/rest';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { githubToken } from '../../config/secrets.ts';
import type { Ref, RepositoryName } from '../../domain/work-item.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import { credentialsError, failureOf, PlatformError, statusOf } from '../errors.ts';
import { App } from './app.ts';
import { bareClient } from './bare-client.ts';
import { withinLimits } from './limits.ts';

export const PAGE_SIZE = 100;
/** For what is read again and again: an unchanged answer is a 304, which spends no quota. */
export const REVALIDATED = { headers: { 'cache-control': 'max-age=0' } };
const MOST_KEPT_CHARACTERS = 16_000_000;

type Name = Pick<RepositoryName, 'owner' | 'repo'>;
type Answer = Awaited<ReturnType<Octokit['request']>>;

/** Acts as the App or with the token, and keeps to the shared pause. A `path` follows `/repos/{owner}/{repo}`. */
export class GitHubClient {
  readonly octokit: Octokit;
  readonly #context: ServiceContext;
  readonly #app: App | undefined;
  /** By address, as JSON. GitHub confirms each use, so an entry is never out of date. */
  readonly #kept = new LRUCache<string, string>({
    maxSize: MOST_KEPT_CHARACTERS,
    sizeCalculation: ({ length }) => length,
  });

  constructor(context: ServiceContext) {
    const { api, app } = context.config().integrations.github;
    this.#context = context;
    this.#app = app.id === undefined ? undefined : new App(context, app.id);
    this.octokit = bareClient(context.config());
    this.octokit.hook.wrap('request', (request, options) => {
      const path = this.octokit.request.endpoint.parse(options).url.replace(api.baseUrl, '');
      const send = (token: string | undefined): Promise<Answer> => {
        if (token) options.headers.authorization = `token ${token}`;
        return withinLimits(context, () => request(options));
      };
      const signed = (): Promise<Answer> =>
        this.#app ? this.#app.send(path, options.variables, send) : this.#sendWithToken(options.method, send);
      return options.headers['cache-control'] ? this.#revalidate(path, options.headers, signed) : signed();
    });
  }

  async token(repository: Name): Promise<string | undefined> {
    return this.#app ? this.#app.tokenFor(repository) : githubToken(this.#context.config(), this.#context.env);
  }

  get({ owner, repo }: Name, path: string, parameters: object = {}): Promise<Answer> {
    return this.octokit.request(`GET /repos/{owner}/{repo}${path}`, { owner, repo, ...parameters });
  }

  async one<Value>(name: Name, path: string, schema: z.ZodType<Value>, parameters: object = {}): Promise<Value> {
    return schema.parse((await this.get(name, path, parameters)).data);
  }

  /** Every page. `field` names the list in an answer that wraps it. */
  all<Value>(
    { owner, repo }: Name,
    path: string,
    schema: z.ZodType<Value>,
    parameters: object = {},
    field = '',
  ): Promise<Value[]> {
    return this.octokit.paginate<unknown, Value>(
      { method: 'GET', url: `/repos/{owner}/{repo}${path}`, owner, repo, per_page: PAGE_SIZE, ...parameters },
      ({ data }) => schema.array().parse(Array.isArray(data) ? data : z.looseObject({}).parse(data)[field]),
    );
  }

  /** Asks about one issue or pull request. Undefined from a server that has no GraphQL, or does not know the fields. */
  async graphql<Value>(
    query: string,
    { owner, repo, number }: Ref,
    schema: z.ZodType<Value>,
  ): Promise<Value | undefined> {
    const answer = await this.octokit.graphql(query, { owner, repo, number }).catch((thrown: unknown) => {
      // GraphQL answers 200 with errors, and with whatever data it could read.
      const partial = z.object({ errors: z.array(z.unknown()), data: z.unknown().optional() }).safeParse(thrown);
      if (partial.success) return partial.data.data;
      if (statusOf(thrown) === 501 || failureOf(thrown).kind === 'permanent') return undefined;
      throw thrown;
    });
    return schema.safeParse(answer).data;
  }

  async #sendWithToken(method: string, send: (token: string | undefined) => Promise<Answer>): Promise<Answer> {
    const config = this.#context.config();
    const token = githubToken(config, this.#context.env);
    const variables = config.integrations.github.api.tokenEnv.join(' or ');
    // A public repository can be read without credentials.
    if (!token && method !== 'GET')
      throw credentialsError(
        `there is no GitHub token; set ${variables} and restart the-loop, or set up integrations.github.app`,
      );
    return send(token).catch((thrown: unknown) => {
      const failure = failureOf(thrown);
      if (failure.status !== 401 && (failure.status !== 404 || token)) throw thrown;
      throw new PlatformError({ ...failure, error: `${failure.error} (${token ? 'check' : 'set'} ${variables})` });
    });
  }

  async #revalidate(path: string, headers: Record<string, unknown>, send: () => Promise<Answer>): Promise<Answer> {
    const kept = this.#kept.get(path);
    const last: Answer | undefined = kept && JSON.parse(kept);
    if (last) headers['if-none-match'] = last.headers.etag;
    const answer = await send().catch((thrown: unknown) => {
      if (last && statusOf(thrown) === 304) return last;
      throw thrown;
    });
    // A full last page can gain a successor and keep its ETag.
    const isFull = Array.isArray(answer.data) && answer.data.length === PAGE_SIZE && !hasNextPage(answer);
    this.#kept.set(path, answer.headers.etag && !isFull ? JSON.stringify(answer) : undefined);
    return answer;
  }
}

export function hasNextPage({ headers }: Answer): boolean {
  return headers.link?.includes('rel="next"') ?? false;
}
