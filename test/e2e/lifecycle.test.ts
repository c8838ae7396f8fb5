import { once } from 'node:events';
import { mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { statePaths } from '../../libs/runtime/state-paths.ts';
import { openSocket } from '../../services/cli/daemon/control-socket.ts';
import { freePort } from '../support/free-port.ts';
import { redisProgram } from '../support/redis.ts';
import { createStack, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const json = async (stack: Stack, ...args: string[]) =>
  JSON.parse((await stack.cli([...args, '--format', 'json'])).stdout);
const daemonPid = async (stack: Stack) => (await json(stack, 'status')).services[0].pid;

async function answers(path: string) {
  const socket = await openSocket(path);
  socket?.destroy();
  return socket !== undefined;
}

async function expectNothingRunning(root: string) {
  const { daemonSocket, redisSocket } = statePaths(root);
  expect([await answers(daemonSocket), await answers(redisSocket)]).toEqual([false, false]);
}

describe('one installation', () => {
  let stack: Stack;
  let issue: Awaited<ReturnType<Stack['startIssue']>>;
  let other: typeof issue;
  let starts: Awaited<ReturnType<Stack['cli']>>[];
  const adminToken = () => readFileSync(statePaths(stack.stateRoot).adminToken, 'utf8').trim();
  const redisPid = () =>
    Number([...readFileSync(statePaths(stack.stateRoot).redisLog, 'utf8').matchAll(/^(\d+):M /gm)].at(-1)?.[1]);

  async function expectSameAgentGets(text: string) {
    await issue.comment(text);
    await stack.received(issue.ref, text);
    expect(stack.agents.starts(issue.ref)).toHaveLength(1);
  }

  beforeAll(async () => {
    stack = await createStack({
      env: { THE_LOOP_ADMIN_TOKEN: undefined },
      config: { state: { root: 'state' }, channels: {}, routing: { webTerminal: { enabled: true } } },
    });
    starts = await Promise.all([stack.cli(['start']), stack.cli(['start'], { cwd: stack.workdir })]);
    [issue, other] = await Promise.all([stack.startIssue(), stack.startIssue()]);
  });
  afterAll(() => stack.close());

  test('two starts at once give one daemon', () => {
    expect(starts.map(({ exitCode }) => exitCode)).toEqual([0, 0]);
    const words = starts.map(({ stdout }) => /^dispatcher +(\S+)/m.exec(stdout)?.[1]);
    expect(words.sort()).toEqual(['already-running', 'started']);
    expect(stack.events('service.started', { service: 'dispatcher' })).toHaveLength(1);
  });

  test('each key that only the Python tool has gets one line', () => {
    expect(starts[0].stderr.split('\n').sort()).toEqual([
      expect.stringMatching(/cli-config\.yaml:\d+.*(channels|routing\.webTerminal).*not offered/),
      expect.stringMatching(/cli-config\.yaml:\d+.*(channels|routing\.webTerminal).*not offered/),
    ]);
  });

  test('start and status find the daemon from any directory', async () => {
    const again = await stack.cli(['start'], { cwd: '/' });
    expect(again).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^service +already-running/) });
    const status = await stack.cli(['--config', '../cli-config.yaml', 'status'], {
      cwd: stack.workdir,
      env: { THE_LOOP_CLI_CONFIG: undefined },
    });
    expect(status).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^gh-webhook +running/m) });
  });

  test('the generated admin token is private, and the API wants it', async () => {
    expect(statSync(statePaths(stack.stateRoot).adminToken).mode & 0o777).toBe(0o600);
    expect((await stack.api('/sessions', undefined, adminToken())).status).toBe(200);
    expect((await stack.api('/sessions', undefined, 'wrong')).status).toBe(401);
    expect((await fetch(`${stack.adminUrl}/api/v1/sessions`)).status).toBe(401);
    const listing = await stack.cli(['sessions', 'list'], { env: { THE_LOOP_ADMIN_TOKEN: 'wrong' } });
    expect(listing).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('THE_LOOP_ADMIN_TOKEN') });
  });

  test("a session's token is good only for commenting on its own item", async () => {
    const { THE_LOOP_SESSION_TOKEN, THE_LOOP_API_URL } = await stack.variablesOf(issue.ref);
    const asAgent = (...args: string[]) => stack.cli(args, { env: { THE_LOOP_SESSION_TOKEN, THE_LOOP_API_URL } });
    expect((await asAgent('comment', 'On my own item')).exitCode).toBe(0);
    expect((await asAgent('comment', '--work-item', other.ref, 'On another item')).exitCode).toBe(1);
    expect(issue.posted().filter(({ body }) => body.includes('On my own item'))).toHaveLength(1);
    expect(other.posted().filter(({ body }) => body.includes('On another item'))).toEqual([]);
    for (const path of ['/sessions', '/events', '/status'])
      expect((await stack.api(path, undefined, THE_LOOP_SESSION_TOKEN)).status).toBe(403);
  });

  test('sessions list prints JSON', async () => {
    const sessions = await json(stack, 'sessions', 'list');
    expect(sessions.map(({ ref }) => ref).sort()).toEqual([issue.ref, other.ref]);
    expect(sessions[0]).toMatchObject({ status: 'active', harness: 'scripted', queued: 0 });
  });

  test('events filters by type, work item, level, time and count', async () => {
    const [spawned, last, errors, future, badTime] = await Promise.all([
      json(stack, 'events', '--type', 'session.spawn*', '--work-item', other.ref, '--since', '1h'),
      json(stack, 'events', '--type', 'service.{started,other}', '--limit', '2'),
      json(stack, 'events', '--level', 'error'),
      json(stack, 'events', '--since', '2999-01-01'),
      stack.cli(['events', '--since', 'yesterday']),
    ]);
    expect(spawned).toMatchObject([{ event: 'session.spawned', work_item: other.ref }]);
    expect(last).toEqual(stack.events('service.started').slice(-2));
    expect([errors, future]).toEqual([[], []]);
    expect(badTime).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('"yesterday"') });
  });

  test('stop leaves agents running, and can be repeated', async () => {
    expect(await stack.cli(['stop'])).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/^service +stopped/),
    });
    await expectNothingRunning(stack.stateRoot);
    const notRunning = expect.stringMatching(/^service +not-running/);
    expect(await stack.cli(['status'])).toMatchObject({ exitCode: 1, stdout: notRunning });
    expect(await stack.cli(['stop'])).toMatchObject({ exitCode: 0, stdout: notRunning });
    expect(await stack.cli(['events'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('the-loop start'),
    });
    await stack.start();
    await expectSameAgentGets('Written after a stop');
  });

  test('restart replaces the daemon, and does not wait for a webhook that never ends', async () => {
    const sender = connect(Number(new URL(stack.webhookUrl).port), '127.0.0.1').on('error', () => {});
    const signature = `x-hub-signature-256: sha256=${'0'.repeat(64)}`;
    sender.write(
      `POST /gh-webhook HTTP/1.1\r\nhost: x\r\n${signature}\r\nexpect: 100-continue\r\ncontent-length: 9\r\n\r\n`,
    );
    await once(sender, 'data');
    const before = await daemonPid(stack);
    expect((await stack.cli(['restart'])).exitCode).toBe(0);
    expect(await daemonPid(stack)).not.toBe(before);
    await expectSameAgentGets('Written after a restart');
  });

  test('a restart that lacks the webhook secret leaves the daemon running', async () => {
    const before = await daemonPid(stack);
    const restart = await stack.cli(['restart'], { env: { THE_LOOP_GH_WEBHOOK_SECRET: undefined } });
    expect(restart).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('THE_LOOP_GH_WEBHOOK_SECRET') });
    expect(await daemonPid(stack)).toBe(before);
  });

  test.for([['daemon'], ['Redis'], ['daemon', 'Redis']].map((victims) => ({ victims })))(
    'start revives a killed $victims with its state',
    async ({ victims }, { skip }) => {
      skip(victims.includes('Redis') && !redisProgram(), 'a private Redis needs redis-server on PATH');
      if (victims.includes('daemon')) {
        process.kill(await daemonPid(stack), 'SIGKILL');
        await until('the daemon to die', async () => !(await answers(statePaths(stack.stateRoot).daemonSocket)));
      }
      if (victims.includes('Redis')) process.kill(redisPid(), 'SIGKILL');
      await stack.start();
      await expectSameAgentGets(`Written after killing ${victims.join(' and ')}.`);
      expect(await json(stack, 'sessions', 'list')).toMatchObject([{ status: 'active' }, { status: 'active' }]);
    },
  );
});

describe('starting', () => {
  async function freshStack(options?: Parameters<typeof createStack>[0]) {
    const stack = await createStack(options);
    onTestFinished(() => stack.close());
    return stack;
  }

  test('a misspelt key is exit 2, with the file, the line and the right key', async () => {
    const stack = await freshStack();
    const file = join(stack.dir, 'misspelt.yaml');
    writeFileSync(file, 'routing:\n  authorisedUsers: [maintainer]\n');
    const { exitCode, stderr } = await stack.cli(['start', '--config', file]);
    expect(exitCode).toBe(2);
    expect(stderr).toContain(`${file}:2`);
    expect(stderr).toContain('authorizedUsers');
  });

  test('a missing webhook secret is named, and nothing runs', async () => {
    const stack = await freshStack({ env: { THE_LOOP_GH_WEBHOOK_SECRET: undefined } });
    const start = await stack.cli(['start']);
    expect(start).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('THE_LOOP_GH_WEBHOOK_SECRET') });
    await expectNothingRunning(stack.stateRoot);
  });

  test('a port in use is named, and nothing runs', async () => {
    const stack = await freshStack();
    const { port } = new URL(stack.webhookUrl);
    const occupant = createServer().listen(Number(port), '127.0.0.1');
    onTestFinished(() => void occupant.close());
    await once(occupant, 'listening');
    const { exitCode, stderr } = await stack.cli(['start']);
    expect(exitCode).toBe(1);
    expect(stderr).toMatch(new RegExp(`:${port}.*webhooks.ghWebhook.port`));
    await expectNothingRunning(stack.stateRoot);
  });

  test('a missing redis-server is named, and nothing runs', async () => {
    const stack = await freshStack({ config: { redis: { url: undefined } } });
    const start = await stack.cli(['start'], { env: { PATH: stack.workdir } });
    expect(start).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/redis-server.*PATH.*redis\.url/) });
    await expectNothingRunning(stack.stateRoot);
  });

  test('a config that lets nothing in and obeys nobody starts, with a hint for each', async () => {
    const config = { webhooks: { ghWebhook: { enabled: false } }, routing: { authorizedUsers: [] } };
    const stack = await freshStack({ config });
    const hints = /nothing can come in.*polling\.enabled.*\n.*nobody is authorized.*routing\.authorizedUsers/;
    expect(await stack.cli(['start'])).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(hints) });
    const upgrade = await stack.cli(['restart', '--with-upgrade']);
    expect(upgrade).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("unknown option '--with-upgrade'") });
    expect((await stack.cli(['status'])).exitCode).toBe(0);
  });

  test('commands find a running installation while its config is broken, and name the mistake once it has stopped', async () => {
    const stack = await freshStack({ env: { THE_LOOP_ADMIN_TOKEN: undefined } });
    await stack.start();
    const good = readFileSync(stack.configFile);
    writeFileSync(stack.configFile, 'state: [\n');
    symlinkSync(stack.dir, join(stack.workdir, 'link'));
    const cli = (...args: string[]) => stack.cli(['--config', 'link/cli-config.yaml', ...args], { cwd: stack.workdir });
    for (const args of [['status'], ['sessions', 'list'], ['token', 'show']])
      expect(await cli(...args)).toMatchObject({ exitCode: 0 });
    const named = { exitCode: 2, stderr: expect.stringMatching(/cli-config\.yaml:\d+: invalid YAML/) };
    expect(await cli('restart')).toMatchObject(named);
    expect(await cli('stop')).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^service +stopped/) });
    await expectNothingRunning(stack.stateRoot);
    for (const args of [['status'], ['sessions', 'list'], ['stop']]) expect(await cli(...args)).toMatchObject(named);
    writeFileSync(stack.configFile, good);
  });

  test('restart moves a running installation to an edited state root', async () => {
    const stack = await freshStack();
    await stack.start();
    stack.configure({ state: { root: 'moved' } });
    expect((await stack.cli(['restart'])).exitCode).toBe(0);
    await expectNothingRunning(stack.stateRoot);
    expect(await answers(statePaths(join(stack.dir, 'moved')).daemonSocket)).toBe(true);
  });

  test('the config counts again once the daemon has been killed', async () => {
    const stack = await freshStack();
    await stack.start();
    process.kill(await daemonPid(stack), 'SIGKILL');
    const port = await freePort();
    stack.configure({ service: { port } });
    await until('the edited port to be tried', async () =>
      (await stack.cli(['sessions', 'list'])).stderr.includes(`:${port} `),
    );
  });

  test('a state root too long for a socket path works', async () => {
    const stack = await freshStack();
    const root = join(stack.dir, 'a long name '.repeat(15), 'state');
    mkdirSync(root, { recursive: true });
    stack.configure({ state: { root } });
    await stack.start();
    const issue = stack.repo.openIssue({ labels: ['the-loop: auto-execute'] });
    await issue.comment('the-loop start');
    await stack.received(issue.ref, issue.ref);
    expect((await stack.cli(['stop'])).exitCode).toBe(0);
    await expectNothingRunning(root);
    await rm(dirname(statePaths(root).daemonSocket), { recursive: true });
  });
});
