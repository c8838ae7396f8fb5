import type { Octokit } from '@octokit/rest';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { githubToken } from '../../config/secrets.ts';
import type { RepositoryName } from '../../domain/work-item.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import { watchClock } from '../clock.ts';
import { credentialsError, failureOf, PlatformError, statusOf } from '../errors.ts';
import { type EntryReader, entryReader, readReply } from '../http.ts';
import { App } from './app.ts';
import { bareClient } from './bare-client.ts';
import { withinLimits } from './limits.ts';
import { Meter } from './meter.ts';
import { watchPermissions } from './permissions.ts';
import { github } from './platform.ts';

export const PAGE_SIZE = 100;
/** For what is read again and again: an unchanged answer is a 304, which spends no quota. */
export const REVALIDATED = { headers: { 'cache-control': 'max-age=0' } };
const MOST_KEPT_CHARACTERS = 16_000_000;

type Name = Pick<RepositoryName, 'owner' | 'repo'>;
type Answer = Awaited<ReturnType<Octokit['request']>>;

/** Acts as the App or with the token, and keeps to the shared pause. A `path` follows `/repos/{owner}/{repo}`. */
export class GitHubClient {
  readonly octokit: Octokit;
  readonly meter = new Meter();
  readonly #context: ServiceContext;
  readonly #app: App | undefined;
  readonly #readEntries: EntryReader;
  /** By address, as JSON. GitHub confirms each use, so an entry is never out of date. */
  readonly #kept = new LRUCache<string, string>({
    maxSize: MOST_KEPT_CHARACTERS,
    sizeCalculation: ({ length }) => length,
  });

  constructor(context: ServiceContext) {
    const { api, app } = context.config().integrations.github;
    this.#context = context;
    this.#app = app.id === undefined ? undefined : new App(context, app.id);
    this.#readEntries = entryReader(context);
    this.octokit = bareClient(context.config());
    const noteDate = watchClock(context.store, github.name);
    const noteOutcome = watchPermissions(context);
    this.octokit.hook.wrap('request', (request, options) => {
      const path = this.octokit.request.endpoint.parse(options).url.replace(api.baseUrl, '');
      const dated = async (): Promise<Answer> => {
        const answer = await request(options);
        await noteDate(answer.headers.date);
        return answer;
      };
      const send = (token: string | undefined): Promise<Answer> => {
        if (token) options.headers.authorization = `token ${token}`;
        if (options.url.endsWith('/graphql')) return withinLimits(context, dated, 'graphql');
        return withinLimits(context, () => this.meter.count(path, Boolean(token), dated));
      };
      const signed = async (): Promise<Answer> => {
        try {
          const answer = await (this.#app?.send(path, options.variables, send) ??
            this.#sendWithToken(options.method, send));
          await noteOutcome(options.method, path);
          return answer;
        } catch (thrown) {
          await noteOutcome(options.method, path, failureOf(thrown));
          throw thrown;
        }
      };
      return options.headers['cache-control'] ? this.#revalidate(path, options.headers, signed) : signed();
    });
  }

  async token(repository: Name): Promise<string | undefined> {
    return this.#app ? this.#app.tokenFor(repository) : githubToken(this.#context.config(), this.#context.env);
  }

  hasCredentials(): boolean {
    return Boolean(this.#app ?? githubToken(this.#context.config(), this.#context.env));
  }

  get({ owner, repo }: Name, path: string, parameters: object = {}): Promise<Answer> {
    return this.octokit.request(`GET /repos/{owner}/{repo}${path}`, { owner, repo, ...parameters });
  }

  async one<Value>(name: Name, path: string, schema: z.ZodType<Value>, parameters: object = {}): Promise<Value> {
    return readReply(github.title, schema, (await this.get(name, path, parameters)).data);
  }

  /** Undefined with a token. */
  async appSlug(): Promise<string | undefined> {
    return this.#app?.slug();
  }

  all<Value>(
    { owner, repo }: Name,
    path: string,
    schema: z.ZodType<Value>,
    parameters: object = {},
    field = '',
  ): Promise<Value[]> {
    return this.allAt(`/repos/{owner}/{repo}${path}`, schema, { owner, repo, ...parameters }, field);
  }

  /** Every page. Octokit's own paging takes a 409, or an empty reply, for an empty list. */
  async allAt<Value>(
    route: string,
    schema: z.ZodType<Value>,
    parameters: { headers?: Record<string, string>; [name: string]: unknown } = {},
    field = '',
  ): Promise<Value[]> {
    const values: Value[] = [];
    let answer = await this.octokit.request(`GET ${route}`, { per_page: PAGE_SIZE, ...parameters });
    for (;;) {
      values.push(...this.entriesOf(answer, schema, field));
      const url = nextPage(answer);
      if (!url) return values;
      answer = await this.octokit.request({ method: 'GET', url, headers: { ...parameters.headers } });
    }
  }

  /** Of one page. `field` names the list in an answer that wraps it. */
  entriesOf<Value>({ url, data }: Answer, schema: z.ZodType<Value>, field = ''): Value[] {
    const entries = readReply(github.title, z.array(z.unknown()), field ? Object(data)[field] : data);
    return this.#readEntries(new URL(url).pathname, schema, entries);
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
    const isFull = Array.isArray(answer.data) && answer.data.length === PAGE_SIZE && !nextPage(answer);
    this.#kept.set(path, answer.headers.etag && !isFull ? JSON.stringify(answer) : undefined);
    return answer;
  }
}

export function nextPage({ headers }: Answer): string | undefined {
  return /<([^<>]+)>;\s*rel="next"/.exec(headers.link ?? '')?.[1];
}
