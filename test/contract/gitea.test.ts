import { afterAll, beforeAll } from 'vitest';
import { withGitea } from '../gitea/scene.ts';
import { type Gitea, startGitea } from '../support/gitea/gitea.ts';
import type { Pull, Repository, Ticket } from './site.ts';
import { platformContract } from './suite.ts';

const asTicket = (issue): Ticket => ({
  ...issue,
  editLastComment: async (body) => issue.editComment((await issue.comments()).at(-1), body),
  attach: async (name, content) => issue.attach(await issue.comment('See the file.'), name, content),
  async allReactions() {
    const lists = await Promise.all([undefined, ...(await issue.comments())].map(issue.reactions));
    return lists.flat().map(({ content }) => content);
  },
});

withGitea('a real Gitea', () => {
  let gitea: Gitea;
  let repositories = 0;
  beforeAll(async () => {
    gitea = await startGitea({ behind: { path: '/git' } });
  });
  afterAll(() => gitea?.stop());

  async function createRepository(files: Record<string, string>): Promise<Repository> {
    const name = { provider: 'gitea', host: new URL(gitea.url).host, owner: 'acme', repo: `shop-${++repositories}` };
    const options = { files, private: true, labels: ['bug'], collaborators: { outsider: 'read' } } as const;
    const repo = await gitea.createRepo(`acme/${name.repo}`, options);
    const asPull = (pull): Pull => ({
      ...asTicket(pull),
      async replyTo(review, body) {
        const [{ path, position: line }] = await pull.inlineComments();
        await pull.reply(review, { path, line, body });
      },
      states: async () => Object.fromEntries((await pull.statuses()).map(({ context, status }) => [context, status])),
      isDraft: async () => (await pull.read()).draft,
      makeConflict: () => repo.commit({ 'theirs.txt': 'other words\n' }),
    });
    const fork = { by: 'outsider', fromFork: true, files: { 'theirs.txt': 'words\n' } };
    return {
      name,
      openIssue: async (issue) => asTicket(await repo.openIssue(issue)),
      openPull: async (pull) => asPull(await repo.openPull(pull?.fromFork ? fork : {})),
      pull: async (number) => asPull((await repo.pulls()).find((each) => each.number === number)),
      pushBranch: (branch) => repo.commit({ 'new.txt': 'new\n' }, { new_branch: branch }),
      rename: (to) => gitea.api('PATCH', `/repos/${repo.fullName}`, { body: { name: to } }),
      sendWebhooksTo: repo.addWebhook,
    };
  }

  platformContract(() => ({
    config: { integrations: { gitea: { baseUrl: gitea.url } } },
    env: { GITEA_TOKEN: gitea.token },
    createRepository,
  }));
});
