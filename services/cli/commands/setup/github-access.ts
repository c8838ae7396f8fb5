import { Octokit } from '@octokit/rest';
import { classifyFailure, statusOf } from '../../../../libs/platform/github/classify-failure.ts';
import { REQUEST_TIMEOUT_MS } from '../../../../libs/platform/github/client.ts';
import { VERSION } from '../../../../libs/runtime/version.ts';

const silent = (): void => {};

/** Setting up and checking happen while no service runs, so they ask GitHub themselves. */
export function connectGitHub(baseUrl: string, token: string): Octokit {
  return new Octokit({
    auth: token,
    baseUrl,
    userAgent: `the-loop/${VERSION}`,
    log: { debug: silent, info: silent, warn: silent, error: silent },
    request: {
      fetch: (url: string, init: RequestInit) =>
        fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }),
    },
  });
}

export function failureText(thrown: unknown): string {
  return classifyFailure(thrown, Date.now()).error;
}

export function ownerAndRepo(repository: string): { owner: string; repo: string } {
  const [owner = '', repo = ''] = repository.split('/');
  return { owner, repo };
}

export async function findLabel(github: Octokit, repository: string, name: string): Promise<'present' | 'missing'> {
  try {
    await github.issues.getLabel({ ...ownerAndRepo(repository), name });
    return 'present';
  } catch (thrown) {
    if (statusOf(thrown) === 404) return 'missing';
    throw thrown;
  }
}

export function labelFix(repository: string, name: string): string {
  return `create it on GitHub, or run: gh label create '${name.replaceAll("'", `'\\''`)}' --repo ${repository}`;
}
