import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseRepository } from '../../libs/platform/setup.ts';
import { withGitea } from '../gitea/scene.ts';
import { agentHarness } from '../support/agent/agent-log.ts';
import { inAgent } from '../support/git.ts';
import { type Gitea, startGitea } from '../support/gitea/gitea.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { LABEL } from '../support/stack.ts';
import { doctor, matching, newHost } from './new-host.ts';

test.each([
  ['https://bot:secret@example.com:8443/tools/git/acme/shop.git', 'https://example.com:8443/tools/git'],
  ['http://example.com/acme/shop/', 'http://example.com'],
  ['ssh://git@example.com:2222/acme/shop.git', 'https://example.com'],
  ['git@example.com:acme/shop', 'https://example.com'],
])('the site of %s is %s', (address, site) => {
  expect(parseRepository(address)).toEqual({ host: 'example.com', site, name: 'acme/shop' });
});

withGitea('init in a clone from a Gitea on a sub-path, with a private CA', () => {
  let gitea: Gitea;
  let folder: string;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'loop-ca-'));
    gitea = await startGitea({ behind: { path: '/tools/git', certificatesIn: folder } });
  });
  afterAll(async () => {
    await gitea?.stop();
    rmSync(folder, { recursive: true });
  });

  async function inClone(name: string) {
    const [host, repo] = [await newHost(), await gitea.createRepo(name, { private: true })];
    const git = (...args: string[]) => execa('git', args, { cwd: host.clone });
    return {
      ...{ host, repo },
      pointAtGitea: () => git('remote', 'set-url', 'origin', repo.cloneUrl),
      trust: () => git('config', 'http.sslCAInfo', gitea.front.caFile),
      init: (...args: string[]) => host.cli(['init', '--yes', ...args], { env: { GITEA_TOKEN: gitea.token } }),
    };
  }

  test('needs no flag, and what it writes is enough for an agent to start and push', async () => {
    const { host, repo, pointAtGitea, trust, init } = await inClone('acme/site');
    const { stack } = host;
    await pointAtGitea();
    expect(await init()).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/certificate.*NODE_EXTRA_CA/) });
    await trust();
    expect(await init('--user', 'Maintainer', '--port', new URL(stack.adminUrl).port)).toMatchObject({ exitCode: 0 });
    const written = readFileSync(host.configFile, 'utf8');
    expect(written).toMatch(/gitea:id:\d+ # maintainer/);
    const config = parse(written);
    expect(config.integrations).toEqual({ gitea: { baseUrl: gitea.url, caFile: gitea.front.caFile } });
    expect(config.polling.sources).toEqual([{ provider: 'gitea', repos: ['acme/site'] }]);

    const harnesses = { scripted: agentHarness(stack.logDir) };
    const sandbox = { enabled: CAN_CONFINE, writePaths: [stack.logDir] };
    Object.assign(config.routing, {
      defaultHarness: 'scripted',
      harnesses,
      sandbox,
      tmux: { socket: stack.tmux.socket },
    });
    config.polling.intervalSeconds = 0.2;
    const save = () => writeFileSync(host.configFile, stringify(config));
    config.integrations.gitea.caFile = undefined;
    save();
    expect((await doctor(host)).failures).toEqual(matching(/^gitea: .*certificate.*integrations.gitea.caFile/));
    config.integrations.gitea.caFile = gitea.front.caFile;
    save();
    if (CAN_CONFINE) expect((await doctor(host)).failures).toEqual([]);

    await host.cli(['start'], { env: { PATH: process.env.PATH } });
    const issue = await repo.openIssue();
    await issue.label(LABEL);
    await issue.comment('the-loop start');
    await stack.received(issue.ref, issue.ref);
    if (CAN_CONFINE)
      expect(await inAgent(stack, issue, 'git commit -q --allow-empty -m Work && git push -q')).toBe('0: ');
    expect(stack.agents.text(issue.ref)).toContain(issue.url);
    expect(stack.github.requests).toEqual([]);
  });

  test("adds the site to an installation for GitHub, and keeps the two sites' people apart", async () => {
    const { host, pointAtGitea, trust, init } = await inClone('acme/second');
    await host.init(['--yes']);
    const { routing } = parse(readFileSync(host.configFile, 'utf8'));
    await pointAtGitea();
    await trust();
    expect(await init('--user', 'maintainer')).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('the-loop restart'),
    });
    expect(parse(readFileSync(host.configFile, 'utf8'))).toMatchObject({
      routing,
      integrations: { github: {}, gitea: { baseUrl: gitea.url } },
      polling: { sources: [{ repos: ['acme/site'] }, { provider: 'gitea', repos: ['acme/second'] }] },
      repositories: { 'gitea:acme/second': { authorizedUsers: matching(/^gitea:id:\d+$/) } },
    });
    expect((await doctor(host)).checks).toContainEqual(
      expect.objectContaining({ check: 'label gitea:acme/second', status: 'ok' }),
    );
    await gitea.createRepo('acme/third');
    expect(await init('--repository', `${gitea.url}/acme/third`)).toMatchObject({
      stdout: expect.stringContaining('no restart'),
    });
  });
});
