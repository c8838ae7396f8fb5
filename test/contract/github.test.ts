import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { createOrigin } from '../support/git.ts';
import { startGitHub } from '../support/github/stand-in.ts';
import type { Pull, Ticket } from './site.ts';
import { platformContract } from './suite.ts';

platformContract(async () => {
  const github = await startGitHub();
  const folder = mkdtempSync(join(tmpdir(), 'loop-'));
  onTestFinished(() => github.close().then(() => rmSync(folder, { recursive: true })));

  const asTicket = (issue): Ticket => ({
    ...issue,
    editLastComment: (body) => issue.editComment(issue.comments.at(-1), body),
    attach: (name, content) => issue.comment(`[${name}](${github.upload(content, { name })})`),
    delete: async () => issue.vanish(),
    allReactions: async () => [issue, ...issue.comments].flatMap(({ reactions }) => reactions),
  });
  const asPull = (handle): Pull => ({
    ...asTicket(handle),
    replyTo: ({ inline: [{ id, said }] }, body) => handle.review('COMMENTED', '', [{ ...said, body, replyTo: id }]),
    states: async () => Object.fromEntries(handle.pull.statuses.map(({ context, state }) => [context, state])),
    isDraft: async () => handle.pull.draft,
    makeConflict: async () => Object.assign(handle.pull, { mergeable: false }),
  });

  return {
    config: { integrations: { github: { api: { baseUrl: github.url } } } },
    env: { GH_TOKEN: github.token },
    async createRepository(files) {
      const cloneUrl = await createOrigin(folder, { files });
      const repo = github.createRepo('acme/shop', { cloneUrl });
      const git = execa({ cwd: cloneUrl, extendEnv: false, env: { PATH: process.env.PATH } });
      return {
        name: { provider: 'github', host: 'github.com', owner: 'acme', repo: 'shop' },
        openIssue: async (options) => asTicket(repo.openIssue(options)),
        openPull: async (options) => asPull(repo.openPull(options)),
        pull: async (number) => asPull(repo.pulls.find((each) => each.number === number)),
        async pushBranch(branch) {
          const made =
            await git`git -c user.name=bot -c user.email=bot@example.com commit-tree trunk: -p trunk -m Work`;
          await git`git branch ${branch} ${made.stdout}`;
        },
        rename: async (name) => repo.rename(`acme/${name}`),
        sendWebhooksTo: async (url, secret) => github.sendWebhooksTo(url, secret),
      };
    },
  };
});
