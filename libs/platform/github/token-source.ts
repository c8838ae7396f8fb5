import type { ServiceContext } from '../../runtime/service.ts';
import { GitHubClient } from './client.ts';

export function tokenSource(context: ServiceContext): (cloneUrl?: string) => Promise<string | undefined> {
  const client = new GitHubClient(context);
  return (cloneUrl = '') => {
    const [, owner = '', repo = ''] = /([^/]+)\/([^/]+?)(?:\.git)?\/?$/.exec(cloneUrl) ?? [];
    return client.token({ owner, repo });
  };
}
