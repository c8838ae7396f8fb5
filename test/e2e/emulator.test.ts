import { Octokit } from '@octokit/rest';
import { createEmulator } from 'emulate';
import { expect, onTestFinished, test } from 'vitest';
import { MARKER } from '../../libs/text/marker.ts';
import { freePort } from '../support/free-port.ts';
import { LABEL, startStack, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';

const TOKEN = 'token-of-this-test';

test('against an independent GitHub emulator, a comment reaches the pane and the session is announced', async () => {
  const port = await freePort();
  const baseUrl = `http://127.0.0.1:${port}`;
  const seed = { tokens: { [TOKEN]: { login: 'maintainer' } }, github: { users: [{ login: 'maintainer' }] } };
  const emulator = await createEmulator({ service: 'github', port, baseUrl, seed });
  onTestFinished(() => emulator.close());
  const stack = await startStack({
    config: { integrations: { github: { api: { baseUrl } } } },
    env: { GH_TOKEN: TOKEN },
  });
  onTestFinished(() => stack.close());

  const github = new Octokit({ baseUrl, auth: TOKEN });
  const repo = { owner: 'maintainer', repo: 'shop' };
  await github.repos.createForAuthenticatedUser({ name: repo.repo });
  const config = { url: stack.webhookUrl, secret: WEBHOOK_SECRET, content_type: 'json' };
  await github.repos.createWebhook({ ...repo, events: ['issues', 'issue_comment'], config });
  const { data } = await github.issues.create({ ...repo, title: 'Totals are wrong', labels: [LABEL] });
  const issue = { ...repo, issue_number: data.number };
  const ref = `github:127.0.0.1:${port}/maintainer/shop#${data.number}`;

  await github.issues.createComment({ ...issue, body: 'It began on Monday.' });
  // The emulator does not wait for a webhook's answer, so the start could overtake this one.
  await stack.logged('dispatch.dropped', { work_item: ref, reason: 'awaiting-start' });
  await github.issues.createComment({ ...issue, body: 'the-loop start' });
  await stack.received(ref, 'It began on Monday.');
  await github.issues.createComment({ ...issue, body: 'Round to cents.' });
  await stack.received(ref, 'Round to cents.');

  const announcement = await until('the announcement', async () =>
    (await github.issues.listComments(issue)).data.find(({ body }) => body.includes(MARKER)),
  );
  const { tmuxTarget } = await stack.session(ref);
  expect(announcement.body).toContain(`attach -t ${tmuxTarget}`);
  await stack.logged('routing.dropped', { comment_id: announcement.node_id, reason: 'self-authored' });

  await github.issues.update({ ...issue, state: 'closed' });
  await stack.logged('session.closed', { work_item: ref, reason: 'issue-closed' });
  expect(stack.agents.submits(ref)).toHaveLength(2);
  expect(stack.events('webhook.rejected')).toEqual([]);
});
