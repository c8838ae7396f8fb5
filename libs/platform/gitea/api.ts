import type { Headers } from 'undici';
import { z } from 'zod';
import type { Config } from '../../config/schema.ts';
import { giteaToken } from '../../config/secrets.ts';
import { VERSION } from '../../runtime/version.ts';
import { credentialsError, requestError } from '../errors.ts';
import { causeOf, type EntryReader, notFromApi, readReply, send } from '../http.ts';
import { gitea } from './platform.ts';

/** Gitea's default limit. A server with a lower one sends less, so a short page is not taken for the last. */
export const PAGE_SIZE = 50;
const SETTING = 'integrations.gitea.baseUrl';
const refusalSchema = z.object({ message: z.string().min(1) });

type Query = Record<string, string>;

/** A `path` follows `/api/v1`. Each throws a `PlatformError` unless the answer is a success. */
export interface GiteaApi {
  token(): string | undefined;
  /** Reading stops once there are `mostBytes`. */
  fetch(
    method: string,
    path: string,
    body?: object,
    mostBytes?: number,
  ): Promise<{ headers: Headers; bytes: Uint8Array }>;
  get<Value>(path: string, schema: z.ZodType<Value>): Promise<Value>;
  post<Value>(path: string, body: object, schema: z.ZodType<Value>): Promise<Value>;
  /** A listing that comes whole. */
  list<Value>(path: string, schema: z.ZodType<Value>): Promise<Value[]>;
  /** Every page. */
  all<Value>(path: string, schema: z.ZodType<Value>, query?: Query): Promise<Value[]>;
}

/** Without `readEntries`, one entry that makes no sense fails its listing. */
export function giteaApi(
  { integrations }: Config,
  env: NodeJS.ProcessEnv,
  readEntries: EntryReader = (_listing, schema, entries) => readReply(gitea.title, schema.array(), entries),
): GiteaApi {
  const site = integrations.gitea.baseUrl;
  const token = (): string | undefined => giteaToken(env);

  const request: GiteaApi['fetch'] = async (method, path, body, mostBytes = Number.POSITIVE_INFINITY) => {
    if (!site) throw credentialsError('there is no Gitea to ask; set integrations.gitea.baseUrl and restart the-loop');
    // A public repository can be read without credentials.
    if (!token() && method !== 'GET')
      throw credentialsError('there is no Gitea token; set GITEA_TOKEN and restart the-loop');
    const headers = {
      'user-agent': `the-loop/${VERSION}`,
      ...(token() && { authorization: `token ${token()}` }),
      ...(body && { 'content-type': 'application/json' }),
    };
    const { response, bytes } = await send(`${site}/api/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
      redirect: 'manual',
    })
      .then(async (response) => ({ response, bytes: await readUpTo(response.body ?? [], mostBytes) }))
      .catch((thrown: unknown) => {
        throw requestError(gitea.title, undefined, causeOf(thrown));
      });
    const { status, statusText } = response;
    // Gitea's API sends no page, not even for a file that is one.
    const isPage = response.headers.get('content-type')?.startsWith('text/html') && bytes.length > 0;
    if ((status >= 300 && status < 400) || (isPage && status < 500 && status !== 429))
      throw requestError(gitea.title, undefined, notFromApi(SETTING, status));
    if (response.ok) return { headers: response.headers, bytes };
    const cause = refusalSchema.safeParse(jsonIn(bytes)).data?.message ?? statusText;
    const isTokenSuspect = status === 401 || (!token() && (status === 403 || status === 404));
    const advice = isTokenSuspect ? ` (${token() ? 'check' : 'set'} GITEA_TOKEN)` : '';
    throw requestError(gitea.title, status, cause + advice);
  };

  return {
    token,
    fetch: request,
    get: async (path, schema) => readAnswer((await request('GET', path)).bytes, schema),
    post: async (path, body, schema) => readAnswer((await request('POST', path, body)).bytes, schema),
    list: async (path, schema) => readEntries(path, schema, entriesIn((await request('GET', path)).bytes)),
    async all<Value>(path: string, schema: z.ZodType<Value>, query: Query = {}): Promise<Value[]> {
      const values: Value[] = [];
      for (let page = 1, count = 0; ; page++) {
        const search = new URLSearchParams({ ...query, page: String(page), limit: String(PAGE_SIZE) });
        const { headers, bytes } = await request('GET', `${path}?${search}`);
        const listed = entriesIn(bytes);
        count += listed.length;
        values.push(...readEntries(path, schema, listed));
        // A timeline counts only the page in hand.
        const total = path.endsWith('/timeline') ? undefined : headers.get('x-total-count');
        if (listed.length === 0 || (total && count >= Number(total))) return values;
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

export function readAnswer<Value>(bytes: Uint8Array, schema: z.ZodType<Value>): Value {
  const json = jsonIn(bytes);
  if (json === undefined) throw requestError(gitea.title, undefined, notFromApi(SETTING));
  return readReply(gitea.title, schema, json);
}

/** An empty listing may be `null`. */
function entriesIn(bytes: Uint8Array): unknown[] {
  return readAnswer(bytes, z.array(z.unknown()).nullable()) ?? [];
}

async function readUpTo(body: AsyncIterable<Uint8Array> | Uint8Array[], mostBytes: number): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= mostBytes) break;
  }
  return Buffer.concat(chunks);
}
