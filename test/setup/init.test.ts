import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseRepository } from '../../libs/platform/setup.ts';
import { agentHarness } from '../support/agent/agent-log.ts';
import { LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { newHost } from './new-host.ts';

test('it finds the repository, login, token and agent, never waits on a pipe, and keeps a config', async () => {
  const host = await newHost({ agents: ['codex'] });
  const { url, token } = host.stack.github;
  const idOf = async (login) =>
    `id:${(await (await fetch(`${url}/users/${login}`, { headers: { authorization: `token ${token}` } })).json()).id}`;
  const first = await host.init([], { stdin: 'pipe' });
  expect(first).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('gh label create') });
  expect(host.labels).toEqual([]);
  const text = readFileSync(host.configFile, 'utf8');
  expect(parse(text)).toMatchObject({
    routing: { authorizedUsers: [await idOf('maintainer')], defaultHarness: 'codex' },
    polling: { enabled: true, sources: [{ repos: ['acme/site'] }] },
  });
  expect(text).toMatch(/- id:\d+ # maintainer/);
  expect(first.stderr).toMatch(/posts as maintainer, who is also obeyed.*separate account/);
  expect(text + first.stdout).not.toContain(host.stack.github.token);
  expect(statSync(host.configFile).mode & 0o777).toBe(0o600);
  expect(statSync(join(host.root, 'run/github-token')).mode & 0o777).toBe(0o600);

  const other = ['--user', '@Reviewer', '--create-label'];
  expect(await host.init(other)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('--force') });
  rmSync(join(host.root, 'run/github-token'));
  expect((await host.cli(['init', '--token-only'])).exitCode).toBe(0);
  expect(readFileSync(join(host.root, 'run/github-token'), 'utf8').trim()).toBe(host.stack.github.token);
  expect(readFileSync(host.configFile, 'utf8')).toBe(text);
  expect(await host.init([...other, '--force'])).toMatchObject({
    exitCode: 0,
    stderr: expect.not.stringContaining('separate account'),
  });
  expect(parse(readFileSync(host.configFile, 'utf8')).routing.authorizedUsers).toEqual([await idOf('reviewer')]);
  expect(host.labels).toEqual([LABEL]);
});

test('the next command can be pasted when the path has a space', async () => {
  const host = await newHost();
  const file = join(host.stack.dir, 'my loop', 'config.yaml');
  expect((await host.init(['--config', file])).stdout).toContain(`the-loop --config '${file}' doctor`);
});

test('at a terminal it asks three questions', async () => {
  const host = await newHost({ agents: ['claude', 'codex'] });
  const { tmux, home } = host.stack;
  const init = [process.execPath, resolve('dist/the-loop.js'), 'init', ...host.flags];
  const command = ['env', '-i', `PATH=${host.bin}`, `HOME=${home}`, 'sh', '-c', '"$@"; cat', 'sh', ...init];
  await tmux.run('new-session', '-d', '-s', 'init', '-c', host.clone, ...command);
  const dialogue = { 'Repository [acme/site]': '', 'Agent (claude, codex)': 'codex', 'Create the label': '' };
  for (const [question, answer] of Object.entries(dialogue)) {
    await until(question, async () => (await tmux.screen('init')).includes(question));
    await tmux.run('send-keys', '-t', '=init:', answer, 'Enter');
  }
  await until('the next steps', async () => (await tmux.screen('init')).includes('Next:'));
  expect(parse(readFileSync(host.configFile, 'utf8')).routing.defaultHarness).toBe('codex');
  expect(host.labels).toEqual([LABEL]);
});

test('bad input is named, and nothing is written', async () => {
  const host = await newHost();
  const refused = (exitCode: number, cause: string) => ({ exitCode, stderr: expect.stringContaining(cause) });
  expect(await host.init([], { env: { GH_TOKEN: 'expired' } })).toMatchObject(refused(1, 'token from GH_TOKEN'));
  expect(await host.init([], { cwd: host.bin })).toMatchObject(refused(2, '--repository'));
  expect(await host.init(['--agent', 'vim'])).toMatchObject(refused(2, 'routing.harnesses'));
  expect(await host.init(['--user', 'no-such-user'])).toMatchObject(refused(2, 'no account named no-such-user'));
  host.install('gh', 'exit 1');
  expect(await host.init()).toMatchObject(refused(2, '--user'));
  expect(existsSync(host.root)).toBe(false);
});

test('start then needs no variable, and the agent gets none of the stored secrets', async () => {
  const host = await newHost();
  const { stack } = host;
  expect((await host.init(['--webhook'])).exitCode).toBe(0);
  const config = parse(readFileSync(host.configFile, 'utf8'));
  config.webhooks.ghWebhook.port = Number(new URL(stack.webhookUrl).port);
  Object.assign(config.routing, {
    harnesses: { claude: agentHarness(stack.logDir) },
    tmux: { socket: stack.tmux.socket },
    sandbox: { ...config.routing.sandbox, writePaths: [stack.logDir] },
  });
  writeFileSync(host.configFile, stringify(config));
  const secret = readFileSync(join(host.root, 'run/webhook-secret'), 'utf8').trim();
  stack.github.sendWebhooksTo(stack.webhookUrl, secret);

  expect((await host.cli(['start'], { cwd: '/' })).exitCode).toBe(0);
  const issue = host.repo.openIssue({ labels: [LABEL] });
  await issue.comment('the-loop start');
  await stack.received(issue.ref, issue.ref);
  await until('the announcement, which needs the token', () => issue.posted().length > 0);
  const [{ env, cwd }] = stack.agents.starts(issue.ref);
  expect(existsSync(join(cwd, 'README.md'))).toBe(true);
  expect(Object.values(env).filter((value) => value === secret || value === stack.github.token)).toEqual([]);
  expect((await host.cli(['doctor'])).stdout).toMatch(/ok +redis .* is durable/);
});

test.for([
  'acme/shop.js',
  'https://github.com/acme/shop.js/',
  'github.com/acme/shop.js',
  'https://user:token@github.com/acme/shop.js.git',
  'git@github.com:acme/shop.js.git',
  'ssh://git@github.com:22/acme/shop.js.git',
])('%s names a repository', (text) => expect(parseRepository(text)?.name).toBe('acme/shop.js'));
