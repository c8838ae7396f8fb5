import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { configSchema } from '../../libs/config/schema.ts';
import { examine } from '../../libs/platform/github/setup/examine.ts';
import { folderWith } from '../config/config-folder.ts';
import { startGitHub } from '../support/github/stand-in.ts';

/** What a remote with no refs answers to the start of a push. */
const EMPTY_REMOTE = `001f# service=git-receive-pack\n0000004b${'0'.repeat(40)} capabilities^{}\0report-status\n0000`;

test('a machine with no git login passes when our token may push, unless agents push by themselves', async () => {
  const github = await startGitHub();
  let writer = github.token;
  // GitHub serves git and the API under one name.
  const site = createServer((incoming, response) => {
    const { url = '', method, headers } = incoming;
    if (!url.startsWith('/site.git/')) {
      const onward = request(github.url + url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      );
      return void incoming.pipe(onward);
    }
    const isWriter = headers.authorization === `Basic ${btoa(`x-access-token:${writer}`)}`;
    if (!isWriter) return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    response.writeHead(200, { 'content-type': 'application/x-git-receive-pack-advertisement' }).end(EMPTY_REMOTE);
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    site.close().closeAllConnections();
    await github.close();
  });
  const baseUrl = `http://127.0.0.1:${site.address().port}`;
  github.createRepo('acme/site', { cloneUrl: `${baseUrl}/site.git` });
  vi.stubEnv('HOME', folderWith({}));
  vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');

  async function push(enabled: boolean) {
    const config = configSchema.parse({
      integrations: { github: { api: { baseUrl } } },
      polling: { sources: [{ provider: 'github', repos: ['acme/site'] }] },
      routing: { sandbox: { enabled } },
    });
    return (await examine(config, { GH_TOKEN: github.token })).find(({ check }) => check === 'push acme/site');
  }
  expect(await push(true)).toMatchObject({ status: 'ok', detail: expect.stringContaining("the-loop's token") });
  expect(await push(false)).toMatchObject({ status: 'failed', fix: expect.stringMatching(/^run `gh auth login`/) });
  writer = 'another';
  expect(await push(true)).toMatchObject({
    status: 'failed',
    fix: expect.stringContaining('write access to Contents'),
  });
});
