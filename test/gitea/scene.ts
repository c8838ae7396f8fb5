import { afterAll, beforeAll, describe, onTestFinished } from 'vitest';
import { type Gitea, giteaProgram, startGitea } from '../support/gitea/gitea.ts';
import { createStack, LABEL } from '../support/stack.ts';

const SECRET = 'gitea-webhook-secret-of-this-test';

/** CI has a Gitea, so there its absence is a failure. */
export function withGitea(name: string, tests: () => void): void {
  // A real server is slow on a loaded machine.
  describe.skipIf(!giteaProgram() && process.env.CI !== 'true')(name, { timeout: 240_000 }, tests);
}

/** One Gitea for the suite, on a sub-path. The function returned gives a private repository, and a stack that is not yet started. */
export function useGitea() {
  let gitea: Gitea;
  let repositories = 0;
  beforeAll(async () => {
    gitea = await startGitea({ behind: { path: '/git' } });
  });
  afterAll(() => gitea?.stop());

  return async ({ webhook = true, polling = true, github = false, routing = {}, files = undefined } = {}) => {
    const name = `acme/shop-${++repositories}`;
    const repo = await gitea.createRepo(name, {
      private: true,
      files,
      labels: [LABEL, 'bug'],
      collaborators: { outsider: 'write' },
    });
    const stack = await createStack({
      config: {
        integrations: { gitea: { baseUrl: gitea.url } },
        webhooks: { ghWebhook: { enabled: github }, giteaWebhook: { enabled: webhook } },
        polling: {
          enabled: polling,
          intervalSeconds: 0.2,
          backstopSeconds: 0,
          sweepSeconds: 1,
          sources: [{ provider: 'gitea', repos: [name] }],
        },
        routing: { authorizedUsers: ['gitea:maintainer'], spawnWorkdir: undefined, ...routing },
      },
      env: {
        GITEA_TOKEN: gitea.token,
        THE_LOOP_GITEA_WEBHOOK_SECRET: SECRET,
        ...(!github && { GH_TOKEN: undefined, THE_LOOP_GH_WEBHOOK_SECRET: undefined }),
      },
    });
    onTestFinished(() => stack.close());
    if (webhook) await repo.addWebhook(stack.webhookUrl.replace('gh-', 'gitea-'), SECRET);

    async function startIssue(options = {}) {
      const issue = await repo.openIssue({ labels: [LABEL], ...options });
      await issue.comment('the-loop start');
      await stack.logged('dispatch.succeeded', { work_item: issue.ref });
      return issue;
    }
    return { gitea, repo, stack, startIssue };
  };
}
