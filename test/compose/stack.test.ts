import {
  appendFileSync,
  copyFileSync,
  existsSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { startMockModel } from '../agents/support/mock-model.ts';
import { asStoryPull, STORY_FILES, tellStory } from '../agents/support/story.ts';
import { createOrigin, readFromOrigin } from '../support/git.ts';
import type { IssueHandle } from '../support/github/issue-handle.ts';
import { LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { setUpCompose } from './compose-stack.ts';
import { createOperator } from './operator.ts';

const SERVICES = ['redis', 'ingest', 'dispatcher', 'tmux-runner', 'notifier', 'audit', 'admin'];
let operator: Awaited<ReturnType<typeof createOperator>>;
let stack: Awaited<ReturnType<typeof setUpCompose>>;
let issue: IssueHandle;
let beforeSetUp: unknown;

beforeAll(async () => {
  operator = await createOperator();
  beforeSetUp = await operator.run(['docker', 'compose', 'up'], { reject: false });
  stack = await setUpCompose(operator);
  await stack.up();
  issue = await stack.startIssue();
});
afterAll(() => stack?.close());

const marks = (prefix) => stack.agents.text(issue.ref).match(new RegExp(`${prefix}-\\d+`, 'g'));
const runnerHealth = async () => (await stack.inspect('tmux-runner')).State.Health;
const poll = () => stack.compose('exec', '-T', 'ingest', 'the-loop', 'poll', '--once');
const upAndWait = (...flags) => stack.compose('up', '-d', '--wait', ...flags);

/** Runs the commands that the deployment page gives under a heading. */
function followPage(heading) {
  const section = readFileSync('docs/deployment.md', 'utf8').split(`# ${heading}\n`)[1];
  const script = /```sh\n(.*?)```/s.exec(section)[1];
  return operator.run(['sh', '-ec', `PATH='${join(stack.root, 'run/bin')}':$PATH\n${script}`]);
}

test('before the set-up step, up stops and names it', () => {
  expect(beforeSetUp).toMatchObject({ failed: true, stderr: expect.stringContaining('the-loop init --compose') });
});

test('a comment reaches an agent on the host, which runs as the operator and can ask', async () => {
  const [{ cwd, env }] = stack.agents.starts(issue.ref);
  expect(statSync(join(cwd, 'README.md')).uid).toBe(operator.uid);
  expect(readFileSync(join(stack.logDir, 'set-up-by'), 'utf8')).toBe(`${operator.uid}\n`);
  expect(env.PATH).toContain(process.env.PATH);
  for (const name of ['NODE_ENV', 'THE_LOOP_REDIS_URL', 'THE_LOOP_HOST_MOUNTED']) expect(env).not.toHaveProperty(name);
  await stack.say(issue, 'AGENT-RUN{["the-loop","ask","--question","Which tax rate?"]}');
  expect(await until('the command to end', () => stack.agents.runs(issue.ref)[0])).toMatchObject({ code: 0 });
  await until('the question', () => issue.posted().some(({ body }) => body.includes('Which tax rate?')));
});

test("the agent and a person's shell are confined on the host, and can push", async () => {
  const [{ cwd }] = stack.agents.starts(issue.ref);
  const script = `cat ${operator.clone}/.env; git commit -q --allow-empty -m Work && git push -q && echo pushed`;
  await stack.say(issue, `AGENT-RUN{${JSON.stringify(['sh', '-c', script])}}`);
  const ran = await until('the command to end', () => stack.agents.runs(issue.ref)[1]);
  expect(ran).toMatchObject({ stdout: 'pushed\n', stderr: expect.stringContaining('No such file') });
  const shell = await stack.cli('sessions', 'shell', issue.ref, '--command', `pwd; ! test -e ${operator.clone}/.env`);
  expect(shell.stdout).toBe(cwd);
  expect(JSON.stringify(issue.posted().map(({ body }) => body))).not.toContain(operator.home);
});

test('each container is confined and has only its own secrets', async () => {
  const holders = { GH_TOKEN: [], THE_LOOP_ADMIN_TOKEN: [], THE_LOOP_GH_WEBHOOK_SECRET: [] };
  for (const service of SERVICES) {
    const { Config, HostConfig } = await stack.inspect(service);
    expect(HostConfig).toMatchObject({ ReadonlyRootfs: true, CapDrop: ['ALL'] });
    expect(HostConfig.RestartPolicy.Name).toBe('unless-stopped');
    expect(Config.User).toMatch(new RegExp(`^(redis|${operator.uid}:\\d+)$`));
    for (const [{ HostIp }] of Object.values(HostConfig.PortBindings ?? {})) expect(HostIp).toBe('127.0.0.1');
    for (const name in holders) if (Config.Env.join().includes(stack.env[name])) holders[name].push(service);
  }
  expect(Object.values(holders)).toEqual([['ingest', 'tmux-runner', 'notifier'], ['admin'], ['ingest']]);
});

test('Bull Board needs the admin token', async () => {
  const url = `http://127.0.0.1:${stack.env.THE_LOOP_ADMIN_PORT}/queues/api/queues`;
  expect((await fetch(url, { redirect: 'manual' })).ok).toBe(false);
  const answer = await fetch(url, { headers: { authorization: `Bearer ${stack.env.THE_LOOP_ADMIN_TOKEN}` } });
  expect((await answer.json()).queues.length).toBeGreaterThan(0);
});

test('an agent that cannot start gets a notice, and the CLI on the host resets its work item', async () => {
  writeFileSync(join(stack.logDir, 'broken'), '');
  const failing = stack.repo.openIssue({ labels: [LABEL] });
  await stack.say(failing, 'the-loop start');
  await until('the give-up notice', () => failing.posted().some(({ body }) => body.includes('gave up')), 120_000);
  rmSync(join(stack.logDir, 'broken'));
  const events = async (type) => (await stack.cli('events', '--work-item', failing.ref, '--type', type)).stdout;
  await until('the give-up in the log', async () => (await events('dispatch.*')).includes('dispatch.failed'));
  await stack.cli('sessions', 'reset', '--work-item', failing.ref);
  await until('the reset in the log', async () => (await events('session.reset')).includes('session.reset'));
});

test('killing each container under load, with two dispatchers, loses and repeats nothing', async () => {
  await upAndWait('--scale', 'dispatcher=2');
  const sent = [];
  const send = async () => {
    sent.push(`load-${sent.length}`);
    await stack.say(issue, sent.at(-1));
  };
  for (const service of SERVICES) {
    const { Id } = await stack.inspect(service);
    const load = (async () => {
      for (let count = 0; count < 8; count++) await send();
    })();
    await operator.run(['docker', 'kill', Id]);
    await operator.run(['docker', 'start', Id]);
    await load;
    await send();
  }
  await stack.received(issue, sent.at(-1));
  expect(marks('load')).toEqual(sent);
  expect(stack.agents.starts(issue.ref)).toHaveLength(1);
});

test('a second runner takes the next session, which then moves to the first', async () => {
  const { stdout: container } = await stack.compose(
    'run',
    '-d',
    '--no-deps',
    '-e',
    'THE_LOOP_RUNNER_NAME=second',
    'tmux-runner',
  );
  const listed = async (...noun) => JSON.parse((await stack.cli(...noun, 'list', '--format', 'json')).stdout);
  const runnerOf = async ({ ref }) => (await listed('sessions')).find((session) => session.ref === ref).runner;
  try {
    await until('the second runner', async () => (await listed('runners')).some(({ name }) => name === 'second'));
    const other = await stack.startIssue();
    await stack.say(other, 'runner-1');
    await stack.received(other, 'runner-1');
    expect([await runnerOf(issue), await runnerOf(other)]).toEqual(['default', 'second']);

    await stack.cli('sessions', 'move', other.ref);
    await stack.say(other, 'runner-2');
    await stack.received(other, 'runner-2');
    expect([await runnerOf(other), stack.agents.text(other.ref).split('runner-2').length]).toEqual(['default', 2]);
  } finally {
    await operator.run(['docker', 'stop', container.trim()]);
    await operator.run(['docker', 'rm', container.trim()]);
  }
});

test('down, a new image and up leave the agent running, with the new command', async () => {
  await stack.say(issue, 'upgrade-1');
  await stack.compose('down');
  appendFileSync(
    join(operator.clone, 'services/cli/main.ts'),
    "if (process.argv[2] === '--version') console.log('next');\n",
  );
  await upAndWait('--build');
  await stack.say(issue, 'upgrade-2 AGENT-RUN{["the-loop","--version"]}');
  await until('the new command', () => stack.agents.runs(issue.ref).at(-1).stdout.includes('next'));
  expect(marks('upgrade')).toEqual(['upgrade-1', 'upgrade-2']);
  expect(stack.agents.starts(issue.ref)).toHaveLength(1);
});

test('a backup restores what was known after the volume is lost, and repeats nothing', async () => {
  const paused = await stack.startIssue();
  await stack.cli('sessions', 'pause', '--work-item', paused.ref);
  await stack.say(issue, 'backup-0');
  await stack.received(issue, 'backup-0');
  await followPage('Back up');
  const { mode, uid } = statSync(join(operator.clone, 'the-loop.backup'));
  expect([mode & 0o777, uid]).toEqual([0o600, operator.uid]);
  await stack.say(issue, 'backup-1');
  await stack.received(issue, 'backup-1');
  const delivered = ['events', '--work-item', issue.ref, '--type', 'dispatch.succeeded', '--format', 'json'];
  const { nodeId } = issue.comments.find(({ body }) => body === 'backup-1');
  await until('its line in the event log', async () => (await stack.cli(...delivered)).stdout.includes(nodeId));
  await stack.compose('down', '--volumes');
  await upAndWait();
  await followPage('Restore');
  await poll();
  await stack.say(issue, 'backup-2');
  await stack.received(issue, 'backup-2');
  expect(marks('backup')).toEqual(['backup-0', 'backup-1', 'backup-2']);
  expect((await stack.cli('sessions', 'list')).stdout).toMatch(new RegExp(`${paused.ref} .* paused`));
});

test('live agents are adopted after the volume is lost', async () => {
  expect(statSync(join(stack.root, 'poller/has-run')).uid).toBe(operator.uid);
  const before = marks('backup');
  await stack.compose('down', '--volumes');
  await upAndWait();
  await until('adoption', async () => (await stack.cli('sessions', 'list')).stdout.includes(issue.ref), 90_000);
  await poll();
  await stack.say(issue, 'adopted-1');
  await stack.received(issue, 'adopted-1');
  expect(marks('backup')).toEqual(before);
  expect(stack.agents.starts(issue.ref)).toHaveLength(1);
});

// OTHER_TMUX is the folder of a second tmux version, which then replaces the first under a running stack.
test("messages wait while the host's tmux server is away, and a new server is picked up", async () => {
  const { StartedAt } = (await stack.inspect('tmux-runner')).State;
  await stack.tmux('kill-server');
  await stack.say(issue, 'away-1');
  await until('the runner to be unhealthy', async () => (await runnerHealth()).Status === 'unhealthy');
  expect((await runnerHealth()).Log.at(-1).Output).toContain(join(stack.root, 'start-tmux'));

  const env = { PATH: [process.env.OTHER_TMUX, process.env.PATH].filter(Boolean).join(':') };
  await operator.run([join(stack.root, 'start-tmux')], { env });
  await stack.received(issue, 'away-1');
  await stack.startIssue();
  await until('the runner to be healthy', async () => (await runnerHealth()).Status === 'healthy');
  const { stdout: version } = await stack.tmux('display-message', '-p', 'tmux #{version}');
  expect(version).toBe((await operator.run(['tmux', '-V'], { env })).stdout);
  expect(marks('away')).toEqual(['away-1']);
  expect((await stack.inspect('tmux-runner')).State.StartedAt).toBe(StartedAt);
});

test("Claude Code's trust is written in its own home, and its hooks confirm a message", async () => {
  const file = join(operator.clone, '.the-loop/cli-config.yaml');
  const hooked = { command: join(operator.home, 'agent/hooked-agent.mjs'), env: { AGENT_LOG_DIR: stack.logDir } };
  const claude = `    claude: ${JSON.stringify(hooked)}\n    scripted:`;
  const text = readFileSync(file, 'utf8').replace('defaultHarness: scripted', 'defaultHarness: claude');
  writeFileSync(file, text.replace('    scripted:', claude));
  await stack.compose('restart', 'dispatcher', 'tmux-runner');
  const other = await stack.startIssue();
  const { HOME, CLAUDE_CONFIG_DIR = HOME } = stack.agents.starts(other.ref)[0].env;
  const trust = JSON.parse(readFileSync(join(CLAUDE_CONFIG_DIR, '.claude.json'), 'utf8'));
  expect(Object.values(trust.projects)[0]).toMatchObject({ hasTrustDialogAccepted: true });
  await stack.say(other, 'hooked-1');
  const confirmed = ['events', '--work-item', other.ref, '--type', 'dispatch.succeeded'];
  await until('the receipt', async () => (await stack.cli(...confirmed)).stdout.includes('via=paste'));
  expect(stack.agents.text(other.ref)).toContain('hooked-1');
});

test('the real Claude Code takes an issue to its merge', async () => {
  const model = await startMockModel();
  onTestFinished(model.close);
  // The operator may be unable to read this repository.
  const command = join(operator.home, 'bin/claude');
  copyFileSync(realpathSync('.cache/agents/node_modules/.bin/claude'), command);
  const origin = await createOrigin(operator.home, { files: STORY_FILES });
  await operator.own();
  const repo = stack.github.createRepo('acme/till', { cloneUrl: origin });
  const file = join(operator.clone, '.the-loop/cli-config.yaml');
  const config = parse(readFileSync(file, 'utf8'));
  const env = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: model.key };
  Object.assign(config.routing, {
    defaultHarness: 'claude',
    harnesses: { ...config.routing.harnesses, claude: { command, env } },
  });
  writeFileSync(file, stringify(config));
  await stack.compose('restart', 'dispatcher', 'tmux-runner');
  let ticket: IssueHandle;
  await tellStory({
    model,
    async start(body) {
      ticket = repo.openIssue({ labels: [LABEL], body });
      const comment = (text: string) => stack.say(ticket, text);
      await comment('the-loop start');
      return { number: ticket.number, comment, comments: () => ticket.posted().map(({ body }) => body) };
    },
    pulls: () => repo.pulls.map((pull) => asStoryPull(pull, ticket)),
    readFile: (branch, path) => readFromOrigin(origin, branch, path),
    session: async () => JSON.parse((await stack.cli('sessions', 'show', ticket.ref, '--format', 'json')).stdout),
    hasCheckout: existsSync,
  });
});
