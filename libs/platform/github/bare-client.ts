import { STATUS_CODES } from 'node:http';
import { Octokit } from '@octokit/rest';
import type { Config } from '../../config/schema.ts';
import { VERSION } from '../../runtime/version.ts';
import { notFromApi, send } from '../http.ts';

const SETTING = 'integrations.github.api.baseUrl';
const silent = (): void => {};

/** Has no credentials. No retry plugin either: it would repeat a POST that GitHub had carried out. */
export function bareClient(config: Config): Octokit {
  const client = new Octokit({
    baseUrl: config.integrations.github.api.baseUrl,
    userAgent: `the-loop/${VERSION}`,
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: { fetch: send },
  });
  // Octokit hands on what it cannot parse as text, and a reply that broke off as empty text.
  client.hook.after('request', ({ status, data }) => {
    if (status >= 300 || (status !== 204 && isUnparsed(data))) throw new Error(notFromApi(SETTING, status));
  });
  client.hook.error('request', (error) => {
    const { status, data } = ('response' in error && error.response) || {};
    if (status === undefined || status === 304 || !isUnparsed(data)) throw error;
    if (status < 500 && status !== 429) throw new Error(notFromApi(SETTING, status));
    error.message = STATUS_CODES[status] ?? 'an error page';
    throw error;
  });
  return client;
}

function isUnparsed(data: unknown): boolean {
  return typeof data !== 'object' || data === null || data instanceof ArrayBuffer;
}
