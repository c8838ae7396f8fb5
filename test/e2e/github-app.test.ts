import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Octokit } from '@octokit/rest';
import { createEmulator } from 'emulate';
import { expect, onTestFinished, test } from 'vitest';
import { MARKER } from '../../libs/text/marker.ts';
import { freePort } from '../support/free-port.ts';
import { createStack, LABEL, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';

const TOKEN = 'token-of-this-test';

test('against an independent GitHub emulator, an App finds its installation, reads the thread and posts', async () => {
  const port = await freePort();
  const baseUrl = `http://127.0.0.1:${port}`;
  const permissions = { issues: 'write', metadata: 'read' };
  const installations = [{ installation_id: 100, account: 'maintainer', repository_selection: 'all', permissions }];
  const apps = [{ app_id: 7, slug: 'loop', name: 'Loop', permissions, installations }];
  const seed = { tokens: { [TOKEN]: { login: 'maintainer' } }, github: { users: [{ login: 'maintainer' }], apps } };
  const emulator = await createEmulator({ service: 'github', port, baseUrl, seed });
  onTestFinished(() => emulator.close());
  const stack = await createStack({
    config: { integrations: { github: { api: { baseUrl }, app: { id: 7, privateKeyFile: 'app.pem' } } } },
    env: { GH_TOKEN: undefined },
  });
  onTestFinished(() => stack.close());
  writeFileSync(join(stack.dir, 'app.pem'), emulator.generatedSecrets[0].value);
  await stack.start();

  const github = new Octokit({ baseUrl, auth: TOKEN });
  const repo = { owner: 'maintainer', repo: 'shop' };
  await github.repos.createForAuthenticatedUser({ name: repo.repo, private: true });
  const config = { url: stack.webhookUrl, secret: WEBHOOK_SECRET, content_type: 'json' };
  await github.repos.createWebhook({ ...repo, events: ['issues', 'issue_comment'], config });
  const { data } = await github.issues.create({ ...repo, title: 'Totals are wrong', labels: [LABEL] });
  const issue = { ...repo, issue_number: data.number };

  await github.issues.createComment({ ...issue, body: 'It began on Monday.' });
  await github.issues.createComment({ ...issue, body: 'the-loop start' });
  await stack.received(`github:127.0.0.1:${port}/maintainer/shop#${data.number}`, 'It began on Monday.');
  const announcement = await until('the announcement', async () =>
    (await github.issues.listComments(issue)).data.find(({ body }) => body.includes(MARKER)),
  );
  expect(announcement.user.login).toBe('loop[bot]');
});
