import { Octokit } from '@octokit/rest';
import { githubToken } from '../config/secrets.ts';
import type { ServiceContext } from '../service/service.ts';
import { VERSION } from '../service/version.ts';

export const REQUEST_TIMEOUT_MS = 10_000;

const silent = (): void => {};

/** No retry plugin: it would repeat a POST that GitHub had carried out. Callers retry knowingly. */
export function createGitHub(context: ServiceContext): Octokit {
  const config = context.config();
  return new Octokit({
    auth: githubToken(config, context.env),
    baseUrl: config.integrations.github.api.baseUrl.replace(/\/+$/, ''),
    userAgent: `the-loop/${VERSION}`,
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: {
      fetch: (url: string, init: RequestInit) =>
        fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }),
    },
  });
}
