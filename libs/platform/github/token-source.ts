import { githubToken } from '../../config/secrets.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import { configuredApp } from './app.ts';

/** Gives a token that is good now, for git. An App with several installations needs the clone URL to choose one. */
export function tokenSource(context: ServiceContext): (cloneUrl?: string) => Promise<string | undefined> {
  const app = configuredApp(context);
  return async (cloneUrl = '') => {
    if (!app) return githubToken(context.config(), context.env);
    const [, owner, repo] = /([^/]+)\/([^/]+?)(?:\.git)?\/?$/.exec(cloneUrl) ?? [];
    const [installation] = await app.installations(owner && repo ? { owner, repo } : undefined);
    return app.token(installation);
  };
}
