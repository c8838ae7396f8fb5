import { Readable } from 'node:stream';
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
const STREAM_TIMEOUT_MS = 60_000;
const LONGEST_REFUSAL_BYTES = 65_536;
const SETTING = 'integrations.gitea.baseUrl';
const CA_FIX = "name its CA's certificate in integrations.gitea.caFile";
const refusalSchema = z.object({ message: z.string().min(1) });

type Query = Record<string, string>;

interface Answer {
  status: number;
  headers: Headers;
  bytes: Uint8Array;
}
type Chunks = AsyncIterable<Uint8Array>;

/** A `path` follows `/api/v1`. Each throws a `PlatformError` unless the answer is a success. */
export interface GiteaApi {
  /** Its address, with no closing slash. */
  site: string;
  caFile: string | undefined;
  token(): string | undefined;
  /** Reading stops once there are `mostBytes`. */
  fetch(method: string, path: string, body?: object, mostBytes?: number): Promise<Answer>;
  /** For what may be too large to hold. */
  stream(path: string, read: (chunks: Chunks) => Promise<void>): Promise<void>;
  get<Value>(path: string, schema: z.ZodType<Value>): Promise<Value>;
  post<Value>(path: string, body: object, schema: z.ZodType<Value>): Promise<Value>;
  /** A listing that comes whole. */
  list<Value>(path: string, schema: z.ZodType<Value>): Promise<Value[]>;
  /** Every page. `field` holds the entries where the answer is an object. */
  all<Value>(path: string, schema: z.ZodType<Value>, query?: Query, field?: string): Promise<Value[]>;
}

/** Without `readEntries`, one entry that makes no sense fails its listing. */
export function giteaApi(
  { integrations }: Pick<Config, 'integrations'>,
  env: NodeJS.ProcessEnv,
  readEntries: EntryReader = (_listing, schema, entries) => readReply(gitea.title, schema.array(), entries),
): GiteaApi {
  const { baseUrl: site, caFile } = integrations.gitea;
  const token = (): string | undefined => giteaToken(env);

  async function request(
    method: string,
    path: string,
    body?: object,
    read = readUpTo(Number.POSITIVE_INFINITY),
    signal?: AbortSignal,
  ): Promise<Answer> {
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
      signal,
      caFile,
    })
      .then(async (response) => ({
        response,
        bytes: await (response.ok ? read : readUpTo(LONGEST_REFUSAL_BYTES))(response.body ?? Readable.from([])),
      }))
      .catch((thrown: unknown) => {
        const cause = causeOf(thrown);
        throw requestError(gitea.title, undefined, isUntrusted(cause) ? `${cause}; ${CA_FIX}` : cause);
      });
    const { status, statusText } = response;
    // Gitea's API sends no page, not even for a file that is one.
    const isPage = response.headers.get('content-type')?.startsWith('text/html') && bytes.length > 0;
    if ((status >= 300 && status < 400) || (isPage && status < 500 && status !== 429))
      throw requestError(gitea.title, undefined, notFromApi(SETTING, status));
    if (response.ok) return { status, headers: response.headers, bytes };
    const cause = refusalSchema.safeParse(jsonIn(bytes)).data?.message ?? statusText;
    const isTokenSuspect = status === 401 || (!token() && (status === 403 || status === 404));
    const advice = isTokenSuspect ? ` (${token() ? 'check' : 'set'} GITEA_TOKEN)` : '';
    throw requestError(gitea.title, status, cause + advice);
  }

  return {
    site,
    caFile,
    token,
    fetch: (method, path, body, mostBytes = Number.POSITIVE_INFINITY) =>
      request(method, path, body, readUpTo(mostBytes)),
    async stream(path, read) {
      const keepNothing = (chunks: Chunks): Promise<Uint8Array> => read(chunks).then(() => new Uint8Array());
      await request('GET', path, undefined, keepNothing, AbortSignal.timeout(STREAM_TIMEOUT_MS));
    },
    get: async (path, schema) => readAnswer((await request('GET', path)).bytes, schema),
    post: async (path, body, schema) => readAnswer((await request('POST', path, body)).bytes, schema),
    list: async (path, schema) => readEntries(path, schema, entriesIn((await request('GET', path)).bytes)),
    async all<Value>(path: string, schema: z.ZodType<Value>, query: Query = {}, field?: string): Promise<Value[]> {
      let entries: unknown[] = [];
      for (let page = 1, lastTotal = 0; ; page++) {
        const search = new URLSearchParams({ ...query, page: String(page), limit: String(PAGE_SIZE) });
        const { headers, bytes } = await request('GET', `${path}?${search}`);
        const listed = entriesIn(bytes, field);
        // The combined status counts only the page in hand.
        const isCounted =
          headers.get('x-total-count') && (field !== 'statuses' || (listed.length < PAGE_SIZE && page === 1));
        const total = isCounted ? Number(headers.get('x-total-count')) : Number.NaN;
        entries.push(...listed);
        // A deletion has moved an entry onto a page that was read before.
        if (total < lastTotal) [entries, page] = [[], 0];
        else if (listed.length === 0 || entries.length >= total) return readEntries(path, schema, entries);
        lastTotal = total;
      }
    },
  };
}

/** Whether a request failed because no CA that we trust has signed the site's certificate. */
export function isUntrusted(cause: string): boolean {
  return /self.signed certificate|unable to (verify the first|get local issuer) certificate/.test(cause);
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
function entriesIn(bytes: Uint8Array, field?: string): unknown[] {
  const entries = z.array(z.unknown()).nullable();
  return (field ? readAnswer(bytes, z.object({ [field]: entries }))[field] : readAnswer(bytes, entries)) ?? [];
}

function readUpTo(mostBytes: number): (body: Chunks) => Promise<Uint8Array> {
  return async (body) => {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of body) {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= mostBytes) break;
    }
    return Buffer.concat(chunks);
  };
}
