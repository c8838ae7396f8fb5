import type { Octokit } from '@octokit/rest';
import type { Config } from '../../../config/schema.ts';
import { shellWord } from '../../../text/escape.ts';
import { repositoryOn } from '../../setup.ts';
import { bareClient } from '../bare-client.ts';
import { normalHost, PUBLIC_HOST } from '../platform.ts';

/** A client whose errors are worded for the operator. An App itself signs in with `bearer`. */
export function connect(config: Config, token: string, scheme: 'token' | 'bearer' = 'token'): Octokit {
  const github = bareClient(config);
  github.hook.before('request', ({ headers }) => {
    headers.authorization = `${scheme} ${token}`;
  });
  github.hook.error('request', (error) => {
    const status = statusOf(error);
    error.message = `GitHub ${status ? `answered ${status}` : 'did not answer'}: ${error.message.slice(0, 300)}`;
    throw error;
  });
  return github;
}

/** Undefined when GitHub gave no answer. */
export function statusOf(thrown: unknown): number | undefined {
  return Object(thrown).response?.status;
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

export function labelFix(repository: string, label: string): string {
  return `create it on GitHub, or run: gh label create ${shellWord(label)} --repo ${repository}`;
}

export function hostOfApi({ integrations }: Config): string {
  return new URL(integrations.github.api.baseUrl).hostname.replace(/^api\./, '');
}

export async function repositoryOfRemote(config: Config, addresses?: string[]): Promise<string | undefined> {
  const isHost = (host: string): boolean => [PUBLIC_HOST, hostOfApi(config)].includes(normalHost(host));
  return repositoryOn(config.integrations.github.api.baseUrl, isHost, addresses);
}
