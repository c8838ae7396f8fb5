import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { findConfigFile } from '../../libs/config/find-config.ts';
import { readAdminToken, tokenOfEnvironment } from '../../libs/runtime/admin-token.ts';
import { connectToAdmin, hashToken, UnprovenServerError } from '../../libs/runtime/handshake.ts';
import { adminUrl, followPointer, type Installation } from '../../libs/runtime/installation.ts';
import { errorText } from '../../libs/text/error-text.ts';
import { CliError } from './cli-error.ts';
import { configLookupOf } from './commands/options.ts';

type Query = Record<string, string | number | readonly string[] | undefined>;

export interface Parser<Answer> {
  parse(answer: unknown): Answer;
}

export interface ApiClient {
  get<Answer>(path: string, query: Query, schema: Parser<Answer>): Promise<Answer>;
  post<Answer>(path: string, body: unknown, schema: Parser<Answer>): Promise<Answer>;
}

/** The request may have been carried out, or may yet be. */
export class UnansweredError extends CliError {}

/** Nothing was sent. */
export class UnreachableError extends CliError {}

const TIMEOUT_MS = 120_000;
const WHY_UNPROVEN =
  'Either the token is wrong, or its session has ended: set THE_LOOP_ADMIN_TOKEN, or use the config that the-loop was started with. ' +
  'Or another program has the port, such as an older release that `the-loop restart` replaces.';

/** The one that runs on this config file, or else the one that the file describes. */
export async function findInstallation(command: Command): Promise<Installation> {
  const file = findConfigFile(configLookupOf(command));
  return followPointer(file, process.env) ?? (await import('./read-config.ts')).readConfig(command).config;
}

/** Inside a session it acts as that session's agent. Given the address and a token, it needs no config. */
export function connectApi(command: Command, timeoutMs?: number): ApiClient {
  const url = process.env.THE_LOOP_API_URL;
  const token = process.env.THE_LOOP_SESSION_TOKEN || tokenOfEnvironment(process.env);
  if (url && token) return apiClient(url, token, timeoutMs);
  const client = async (): Promise<ApiClient> => adminClient(await findInstallation(command), timeoutMs);
  return {
    get: async (path, query, schema) => (await client()).get(path, query, schema),
    post: async (path, body, schema) => (await client()).post(path, body, schema),
  };
}

export function adminClient(installation: Installation, timeoutMs?: number): ApiClient {
  const { env } = process;
  return apiClient(env.THE_LOOP_API_URL || adminUrl(installation), readAdminToken(installation, env), timeoutMs);
}

// node:http rather than fetch, which takes longer to load than a whole command takes to run.
export function apiClient(baseUrl: string, token: string | undefined, timeoutMs: number = TIMEOUT_MS): ApiClient {
  async function call<Answer>(method: string, url: URL, body: unknown, schema: Parser<Answer>): Promise<Answer> {
    const signal = AbortSignal.timeout(timeoutMs);
    const headers = {
      authorization: `Bearer ${token}`,
      ...(body !== undefined && { 'content-type': 'application/json' }),
    };
    const socket = await connectToAdmin(url, hashToken(token ?? ''), signal).catch((error: unknown) => {
      throw new UnreachableError(
        2,
        error instanceof UnprovenServerError
          ? `${error.message}. ${WHY_UNPROVEN}`
          : `cannot reach the admin API at ${baseUrl} (${errorText(error)}). Run \`the-loop start\`, or name the right config with --config.`,
      );
    });
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, { method, headers, createConnection: () => socket }, resolve)
        .on('error', reject)
        .end(JSON.stringify(body));
    }).catch((error: unknown) => {
      throw new UnansweredError(2, `the admin API at ${baseUrl} did not answer (${errorText(error)})`);
    });
    const { statusCode = 0 } = response;
    const answer: unknown = await text(response)
      .then(JSON.parse)
      .catch(() => undefined);
    if (statusCode < 300 && answer !== undefined) return schema.parse(answer);
    const detail = detailOf(answer) ?? `${baseUrl} answered ${statusCode}; is that the-loop?`;
    const Failure = statusCode >= 503 || !detailOf(answer) ? UnansweredError : CliError;
    throw new Failure([400, 401, 422, 503].includes(statusCode) ? 2 : 1, detail);
  }

  return {
    get(path, query, schema) {
      const url = new URL(`/api/v1${path}`, baseUrl);
      for (const [name, values] of Object.entries(query)) {
        for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
      }
      return call('GET', url, undefined, schema);
    },
    post: (path, body, schema) => call('POST', new URL(`/api/v1${path}`, baseUrl), body, schema),
  };
}

function detailOf(answer: unknown): string | undefined {
  const { detail } = Object(answer);
  return typeof detail === 'string' ? detail : undefined;
}
