import { expect, onTestFinished, test } from 'vitest';
import { giteaProgram, startGitea } from '../support/gitea/gitea.ts';
import { ADMIN_TOKEN, LABEL, startStack } from '../support/stack.ts';
import { outcomeOf } from './operator-cli.ts';

test("an operator follows a Gitea issue by its URLs, apart from GitHub's", async ({ skip }) => {
  skip(!giteaProgram() && process.env.CI !== 'true', 'there is no Gitea: run `sh .ci/install-gitea.sh`');
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  const stack = await startStack({
    config: {
      integrations: { gitea: { baseUrl: gitea.url } },
      webhooks: { giteaWebhook: { enabled: true } },
      routing: { authorizedUsers: ['maintainer', 'gitea:maintainer'] },
    },
    env: { GITEA_TOKEN: gitea.token, THE_LOOP_GITEA_WEBHOOK_SECRET: 'secret' },
  });
  onTestFinished(() => stack.close());
  const run = (...args: string[]) => outcomeOf(stack, args);
  const repo = await gitea.createRepo('acme/shop', { labels: [LABEL] });
  await repo.addWebhook(new URL('/gitea-webhook', stack.webhookUrl).href, 'secret');
  const issue = await repo.openIssue({ labels: [LABEL] });

  expect(await run('status')).toMatch(/^0: .*gh-webhook.*gitea-webhook.*running.*\/gitea-webhook/s);
  expect(await run('sessions', 'start', issue.url)).toMatch(/^0: gitea:acme\/shop#1: started/);
  expect((await stack.session(issue.ref)).workItem.provider).toBe('gitea');
  const comment = await issue.comment('Mind the rounding.');
  await stack.logged('dispatch.succeeded', { comment_url: comment.url });
  expect(await run('explain', comment.url)).toMatch(/^0: .* on gitea:acme\/shop#1\n.*Now: It was delivered/s);
  expect(await run('events', '--work-item', issue.url)).toContain('dispatch.succeeded');
  const namesake = `https://github.com/acme/shop/issues/1#issuecomment-${comment.id}`;
  expect(await run('explain', namesake)).toContain('never received');

  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  const metrics = await (await fetch(`${stack.adminUrl}/metrics`, { headers })).text();
  expect(metrics).toContain('the_loop_github_pause_seconds 0');
  expect(metrics).not.toContain('the_loop_gitea');
});
