import { createHmac } from 'node:crypto';
import Fastify from 'fastify';
import { expect, onTestFinished, test } from 'vitest';
import { giteaProgram, startGitea } from '../support/gitea/gitea.ts';
import { until } from '../support/until.ts';

test('a private Gitea acts as its users, signs its webhooks, and lets the bot in', async ({ skip }) => {
  skip(!giteaProgram() && process.env.CI !== 'true', 'there is no Gitea: run `sh .ci/install-gitea.sh`');
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  const heard: string[] = [];
  const receiver = Fastify({ forceCloseConnections: true });
  onTestFinished(() => receiver.close());
  receiver.addContentTypeParser('application/json', { parseAs: 'string' }, (_request, body, done) => done(null, body));
  receiver.post<{ Body: string }>('/', async ({ headers, body }) => {
    const { action, sender } = JSON.parse(body);
    const isSigned = headers['x-gitea-signature'] === createHmac('sha256', 'secret').update(body).digest('hex');
    const type = headers['x-gitea-event-type'];
    // Gitea handles the repository's first push in the background, at times after the webhook is added.
    if (isSigned && type !== 'push') heard.push(`${type} ${action} by ${sender.login}`);
    return '';
  });
  const repo = await gitea.createRepo('acme/shop', {
    private: true,
    labels: ['ready'],
    collaborators: { outsider: 'read' },
  });
  await repo.addWebhook(await receiver.listen({ host: '127.0.0.1', port: 0 }), 'secret');

  const issue = await repo.openIssue();
  await issue.label('ready');
  const comment = await issue.comment('first', { by: 'outsider' });
  await issue.editComment(comment, 'second');
  await issue.unlabel('ready');
  await issue.close();
  await issue.reopen();

  await until('seven webhooks', () => heard.length >= 7);
  expect(heard.toSorted()).toEqual([
    'issue_comment created by outsider',
    'issue_comment edited by outsider',
    'issue_label label_updated by maintainer',
    'issue_label label_updated by maintainer',
    'issues closed by maintainer',
    'issues opened by maintainer',
    'issues reopened by maintainer',
  ]);
  expect(issue.ref).toBe('gitea:acme/shop#1');
  expect(await issue.comments()).toEqual([{ ...comment, author: 'outsider', body: 'second' }]);

  const api = `${gitea.url}/api/v1/repos/acme/shop`;
  const headers = { authorization: `token ${gitea.token}`, 'content-type': 'application/json' };
  await fetch(`${api}/issues/comments/${comment.id}/reactions`, {
    method: 'POST',
    headers,
    body: '{"content":"eyes"}',
  });
  expect(await issue.reactions(comment)).toEqual([{ by: gitea.bot, content: 'eyes' }]);
  expect(await (await fetch(`${api}/raw/README.md`, { headers })).text()).toBe('# Shop\n');
  expect((await fetch(`${api}/raw/README.md`)).status).toBe(404);
});
