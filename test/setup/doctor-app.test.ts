import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Octokit } from '@octokit/rest';
import { createEmulator } from 'emulate';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../support/free-port.ts';
import { newHost } from './new-host.ts';

test('doctor signs in as the App, and names a missing key and a repository without it', async () => {
  const [host, port] = [await newHost(), await freePort()];
  const baseUrl = `http://127.0.0.1:${port}`;
  const permissions = { issues: 'write', metadata: 'read' };
  const installations = [{ installation_id: 100, account: 'maintainer', repository_selection: 'all', permissions }];
  const apps = [{ app_id: 7, slug: 'loop', name: 'Loop', permissions, installations }];
  const seed = { tokens: { token: { login: 'maintainer' } }, github: { users: [{ login: 'maintainer' }], apps } };
  const emulator = await createEmulator({ service: 'github', port, baseUrl, seed });
  onTestFinished(() => emulator.close());
  await new Octokit({ baseUrl, auth: 'token' }).repos.createForAuthenticatedUser({ name: 'shop', private: true });
  host.stack.configure({
    integrations: { github: { api: { baseUrl }, app: { id: 7, privateKeyFile: 'app.pem' } } },
    polling: { sources: [{ provider: 'github', repos: ['maintainer/shop', 'outsider/shop'] }] },
  });
  const doctor = async () =>
    (await host.cli(['doctor', '--config', host.stack.configFile], { env: { GIT_ALLOW_PROTOCOL: 'file' } })).stdout;

  expect(await doctor()).toMatch(/failed +app +cannot read integrations.github.app.privateKeyFile/);
  writeFileSync(join(host.stack.dir, 'app.pem'), emulator.generatedSecrets[0].value);
  const report = await doctor();
  expect(report).toMatch(/ok +app +\S+ knows it as loop\nok +access maintainer\/shop +the App can read it/);
  expect(report).toMatch(/failed +access outsider\/shop .*\n.*install the App/);
  expect(report).not.toContain('no GitHub token');
});
