import type { ServiceContext } from '../runtime/service.ts';
import type { CodeHost } from './code-host.ts';
import { tokenSource } from './github/token-source.ts';

export interface Platforms {
  codeHost(code: { provider: string }): CodeHost;
}

export function connectPlatforms(context: ServiceContext): Platforms {
  const token = tokenSource(context);
  const tokenHost = new URL(context.config().integrations.github.api.baseUrl).host.replace(/^api\./, '');
  return {
    codeHost: () => ({
      git: {
        tokenHost,
        token: ({ owner, repo }) => token(`${owner}/${repo}`),
        pullRef: (number) => `refs/pull/${number}/head`,
      },
    }),
  };
}
