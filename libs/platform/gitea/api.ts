import { z } from 'zod';
import type { Config } from '../../config/schema.ts';
import { giteaToken } from '../../config/secrets.ts';
import { VERSION } from '../../runtime/version.ts';
import { errorText } from '../../text/error-text.ts';
import { credentialsError, requestError } from '../errors.ts';
import { REQUEST_TIMEOUT_MS } from '../tracker.ts';
import { gitea } from './platform.ts';

/** Gitea's default limit. A server with a lower one sends less, so a short page is not taken for the last. */
export const PAGE_SIZE = 50;
const MOST_REDIRECTS = 3;
const refusalSchema = z.object({ message: z.string().min(1) });

type Query = Record<string, string>;

/** A `path` follows `/api/v1`. Each throws a `PlatformError` unless the answer is a success. */
export interface GiteaApi {
  token(): string | undefined;
  fetch(method: string, path: string, body?: object): Promise<{ headers: Headers; bytes: Uint8Array }>;
  get<Value>(path: string, schema: z.ZodType<Value>): Promise<Value>;
  post<Value>(path: string, body: object, schema: z.ZodType<Value>): Promise<Value>;
  /** Every page. */
  all<Value>(path: string, schema: z.ZodType<Value>, query?: Query): Promise<Value[]>;
}

export function giteaApi({ integrations }: Config, env: NodeJS.ProcessEnv): GiteaApi {
  const site = integrations.gitea.baseUrl;
  const token = (): string | undefined => giteaToken(env);

  async function send(
    method: string,
    url: URL,
    body: object | undefined,
    redirects = 0,
  ): Promise<[Response, Uint8Array]> {
    const response = await fetch(url, {
      method,
      headers: {
        'user-agent': `the-loop/${VERSION}`,
        ...(token() && { authorization: `token ${token()}` }),
        ...(body && { 'content-type': 'application/json' }),
      },
      body: JSON.stringify(body),
      // A renamed repository answers 301, after which fetch would turn a POST into a GET.
      redirect: 'manual',
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
    const bytes = new Uint8Array(await response.arrayBuffer());
    const next = new URL(response.headers.get('location') ?? url, url);
    const isMoved =
      [301, 307, 308].includes(response.status) && next.origin === url.origin && redirects < MOST_REDIRECTS;
    return isMoved ? send(method, next, body, redirects + 1) : [response, bytes];
  }

  const request: GiteaApi['fetch'] = async (method, path, body) => {
    if (!site) throw credentialsError('there is no Gitea to ask; set integrations.gitea.baseUrl and restart the-loop');
    // A public repository can be read without credentials.
    if (!token() && method !== 'GET')
      throw credentialsError('there is no Gitea token; set GITEA_TOKEN and restart the-loop');
    const [response, bytes] = await send(method, new URL(`${site}/api/v1${path}`), body).catch((thrown: unknown) => {
      throw requestError(gitea.title, undefined, errorText((thrown instanceof Error && thrown.cause) || thrown));
    });
    if (response.ok) return { headers: response.headers, bytes };
    const { status, statusText } = response;
    const cause = refusalSchema.safeParse(jsonIn(bytes)).data?.message ?? statusText;
    const isTokenSuspect = status === 401 || (!token() && (status === 403 || status === 404));
    const advice =
      status < 400
        ? ' (check integrations.gitea.baseUrl)'
        : isTokenSuspect
          ? ` (${token() ? 'check' : 'set'} GITEA_TOKEN)`
          : '';
    throw requestError(gitea.title, status, cause + advice);
  };

  return {
    token,
    fetch: request,
    get: async (path, schema) => readAnswer((await request('GET', path)).bytes, schema),
    post: async (path, body, schema) => readAnswer((await request('POST', path, body)).bytes, schema),
    async all<Value>(path: string, schema: z.ZodType<Value>, query: Query = {}): Promise<Value[]> {
      const values: Value[] = [];
      for (let page = 1; ; page++) {
        const search = new URLSearchParams({ ...query, page: String(page), limit: String(PAGE_SIZE) });
        const { headers, bytes } = await request('GET', `${path}?${search}`);
        const listed = readAnswer(bytes, schema.array().nullable()) ?? [];
        values.push(...listed);
        // A timeline counts only the page in hand.
        const total = path.endsWith('/timeline') ? undefined : headers.get('x-total-count');
        if (listed.length === 0 || (total && values.length >= Number(total))) return values;
      }
    },
  };
}

function jsonIn(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    return undefined;
  }
}

/** A proxy's sign-in page comes with a 200 too. */
export function readAnswer<Value>(bytes: Uint8Array, schema: z.ZodType<Value>): Value {
  const { data, success } = schema.safeParse(jsonIn(bytes));
  if (success) return data;
  throw requestError(gitea.title, undefined, 'the reply is not one of its API; check integrations.gitea.baseUrl');
}
