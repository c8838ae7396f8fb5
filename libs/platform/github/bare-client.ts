import { Octokit } from '@octokit/rest';
import type { Config } from '../../config/schema.ts';
import { VERSION } from '../../runtime/version.ts';
import { REQUEST_TIMEOUT_MS } from '../tracker.ts';

const silent = (): void => {};

/** Has no credentials. No retry plugin either: it would repeat a POST that GitHub had carried out. */
export function bareClient(config: Config): Octokit {
  return new Octokit({
    baseUrl: config.integrations.github.api.baseUrl,
    userAgent: `the-loop/${VERSION}`,
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: {
      fetch: (url: string, init: RequestInit) =>
        fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }),
    },
  });
}
