import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { freePort } from '../support/free-port.ts';
import { type Gitea, giteaProgram, startGitea } from '../support/gitea/gitea.ts';
import { LABEL } from '../support/stack.ts';
import { doctor, matching, newHost } from './new-host.ts';

describe.skipIf(!giteaProgram() && process.env.CI !== 'true')('an installation for Gitea alone', () => {
  let gitea: Gitea;
  beforeAll(async () => {
    gitea = await startGitea();
    await gitea.createRepo('acme/shop', { private: true, labels: [LABEL] });
  });
  afterAll(() => gitea?.stop());

  async function giteaHost(repos: string[]) {
    const host = await newHost({ agents: [] });
    host.stack.configure({
      integrations: { gitea: { baseUrl: gitea.url } },
      webhooks: { ghWebhook: { enabled: false }, giteaWebhook: { enabled: true } },
      polling: { enabled: true, sources: [{ provider: 'gitea', repos }] },
      routing: { authorizedUsers: ['gitea:maintainer'] },
    });
    const secrets = { GITEA_TOKEN: gitea.token, THE_LOOP_GITEA_WEBHOOK_SECRET: 'secret-of-this-test' };
    Object.assign(host.env, { THE_LOOP_CLI_CONFIG: host.stack.configFile, ...secrets });
    return host;
  }

  test('passes doctor, start and status with no GitHub token, and sends nothing to GitHub', async () => {
    const host = await giteaHost(['acme/shop']);
    const { exitCode, checks, failures } = await doctor(host);
    expect([exitCode, failures]).toEqual([0, []]);
    expect(checks.slice(-7)).toMatchObject([
      { check: 'gitea', status: 'ok' },
      { check: 'gitea token', status: 'ok', detail: expect.stringContaining(gitea.bot) },
      { check: 'gitea scopes', status: 'ok' },
      { check: 'access gitea:acme/shop', status: 'ok' },
      { check: 'push gitea:acme/shop', status: 'ok' },
      { check: 'label gitea:acme/shop', status: 'ok' },
      { check: 'webhook gitea:acme/shop', status: 'warning', fix: expect.stringContaining('ALLOWED_HOST_LIST') },
    ]);
    expect(await host.cli(['start'])).toMatchObject({ exitCode: 0, stderr: '' });
    const running = expect.stringMatching(/^gitea-webhook +running .*\/gitea-webhook$/m);
    expect(await host.cli(['status'])).toMatchObject({ exitCode: 0, stdout: running, stderr: '' });
    expect(await host.cli(['poll', '--once'])).toMatchObject({ exitCode: 0 });
    expect(host.stack.github.requests).toEqual([]);
  });

  test("doctor names a repository that is hidden or lacks the label, and takes an organisation's label", async () => {
    await gitea.createRepo('acme/bare');
    await gitea.createRepo('team/app');
    await gitea.api('POST', '/orgs/team/labels', { body: { name: LABEL, color: '#336699' } });
    const host = await giteaHost(['acme/bare', 'acme/gone', 'team/app']);
    host.stack.configure({ routing: { authorizedUsers: [`gitea:${gitea.bot}`] } });
    const { failures, warnings } = await doctor(host);
    expect(failures).toEqual(
      matching(/^label gitea:acme\/bare: .*acme\/bare\/labels/, /^access gitea:acme\/gone: .*404.*check the name/),
    );
    expect(warnings).toContainEqual(expect.stringMatching(/^gitea account: .*separate account/));
  });

  test('doctor names a scope that the token lacks, and a user who may only read', async () => {
    await gitea.createRepo('acme/read', { labels: [LABEL], collaborators: { [gitea.bot]: 'read' } });
    const GITEA_TOKEN = await gitea.createToken(gitea.bot, ['read:issue', 'read:repository', 'read:user']);
    expect((await doctor(await giteaHost(['acme/read']), { GITEA_TOKEN })).failures).toEqual(
      matching(/^gitea scopes: .*lacks write:issue and write:repository/, /^access .*may only read/, /^push /),
    );
  });

  test('doctor has Gitea test the webhook, whether the-loop is running or not', async () => {
    const options = { labels: [LABEL], collaborators: { [gitea.bot]: 'admin' } } as const;
    const host = await giteaHost([]);
    const [url, secret] = [host.stack.webhookUrl.replace('gh-', 'gitea-'), host.env.THE_LOOP_GITEA_WEBHOOK_SECRET];
    const hooks = {
      good: [url, secret],
      secret: [url, 'another'],
      few: [url, secret, ['push', 'issues']],
      away: [`http://127.0.0.1:${await freePort()}/gitea-webhook`, secret],
      none: undefined,
    };
    for (const [name, hook] of Object.entries(hooks)) {
      const repo = await gitea.createRepo(`hooks/${name}`, options);
      if (hook) await repo.addWebhook(...hook);
    }
    async function examine(...names) {
      const repos = names.map((name) => `hooks/${name}`);
      host.stack.configure({ polling: { sources: [{ provider: 'gitea', repos }] } });
      const { checks } = await doctor(host);
      return checks.flatMap(({ check, status, detail, fix }) =>
        check.startsWith('webhook') ? `${status}: ${detail}; ${fix}` : [],
      );
    }
    const [good, wrong] = [/^ok: a test from Gitea arrived/, /^failed: .*another secret/];
    expect(await examine(...Object.keys(hooks))).toEqual(
      matching(
        good,
        wrong,
        /^failed: it lacks Pull Request,/,
        /^failed: .*did not arrive.*ALLOWED_HOST_LIST/,
        /^failed: it has none.*add one/,
      ),
    );
    await host.cli(['start']);
    expect(await examine('secret', 'good', 'none')).toEqual(matching(wrong, good, /^failed: it has none/));
  });

  test('each missing or wrong setting is named', async () => {
    const host = await giteaHost(['acme/shop']);
    const noSecret = { THE_LOOP_GITEA_WEBHOOK_SECRET: ' ' };
    expect((await doctor(host, { ...noSecret, GITEA_TOKEN: undefined })).failures).toEqual(
      matching(/no secret; export THE_LOOP_GITEA_WEBHOOK_SECRET/, /^gitea token: there is no .*GITEA_TOKEN/),
    );
    expect((await doctor(host, { GITEA_TOKEN: 'expired' })).failures).toEqual(matching(/^gitea token: .*401/));
    expect(await host.cli(['start'], { env: noSecret })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('set THE_LOOP_GITEA_WEBHOOK_SECRET or turn webhooks.giteaWebhook.enabled off'),
    });
    host.stack.configure({
      integrations: { gitea: { baseUrl: `http://127.0.0.1:${await freePort()}` } },
      routing: { authorizedUsers: [] },
    });
    expect((await doctor(host)).failures).toEqual(
      matching(/nobody is authorized.*gitea:<login>/, /^gitea: .*did not answer.*integrations.gitea.baseUrl/),
    );
  });
});
