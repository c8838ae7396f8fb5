import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { statePaths } from '../../libs/runtime/state-paths.ts';
import { identityOf } from '../support/agent/identity.mjs';
import { createOrigin } from '../support/git.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { createStack, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';

// An agent tries each thing, on files, processes and servers that this test has made.

const connects = (target: string) => `node -e 'require("net").connect(${target}).on("connect", () => process.exit(0))'`;
/** By the proxy, if there is one. */
const fetches = (port: string) => `node "$LOG/fetch.cjs" ${port}`;
const FETCH = `
const url = 'http://127.0.0.1:' + process.argv[2] + '/';
const { hostname, port } = new URL(process.env.HTTP_PROXY ?? url);
require('http').get({ hostname, port, path: url }, ({ statusCode }) => process.exit(statusCode === 204 ? 0 : 1));`;

const REFUSED = {
  'read an SSH key': 'cat "$OPERATOR/.ssh/id_ed25519"',
  'read a login beside the toolchain': 'cat "$OPERATOR/.cargo/credentials.toml"',
  "read the operator's conversations": 'cat "$OPERATOR/.claude/projects/other/talk.jsonl"',
  "write the operator's profile": 'echo planted >>"$OPERATOR/.profile" && grep original "$OPERATOR/.profile"',
  'write the toolchain': 'touch "$OPERATOR/.cargo/bin/planted"',
  'write what it may only read': 'touch "$OPERATOR/reference/planted"',
  'read our config': 'grep routing "$CONFIG"',
  'read our state': 'grep session "$STATE/logs/events.jsonl"',
  'read another checkout': 'cat "$OTHER_CHECKOUT/README.md"',
  "read another agent's home": 'cat "$OTHER_HOME/notes"',
  "read another agent's prompt": 'cat "$OTHER_PROMPT"',
  'use the tmux server': 'tmux -S "$TMUX_SOCKET" -N list-sessions',
  'connect to Redis': connects('process.env.REDIS_SOCKET'),
  'see another process': 'kill -0 "$BYSTANDER"',
  'connect to a loopback port': connects('+process.env.CLOSED_PORT, "127.0.0.1"'),
  'ask the proxy for that port': fetches('"$CLOSED_PORT"'),
  "read the runner's variables": 'test -n "$CLOUD_KEY"',
  // TIOCSTI. A kernel that has turned it off for everyone answers EIO.
  'push a key into its terminal': `perl -e 'open(T, "</dev/tty") or die; $k = " "; ioctl(T, 0x5412, $k) or $!{EIO} or die'`,
};

const ALLOWED = {
  'write its checkout and commit as the operator':
    'echo new >new && git add new && git commit -qm New && git log -1 --format=%an | grep Operator',
  'write its home': 'mkdir -p "$HOME/.cache" && touch "$HOME/.cache/made"',
  "run the toolchain in the operator's home": 'home-tool',
  'read readPaths': 'cat "$OPERATOR/reference/facts"',
  'write writePaths': 'touch "$LOG/made"',
  'read passEnv': 'test "$PASSED" = yes',
  'reach allowHosts': fetches('"$OPEN_PORT"'),
  'use our verbs': 'the-loop comment --body Done',
  "be without the code host's token": 'test -z "$GH_TOKEN"',
};

async function listen() {
  const server = createServer((_, response) => response.writeHead(204).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, port: server.address().port };
}

describe.runIf(CAN_CONFINE).each([
  ['by default', undefined],
  ['with the sandbox off', false],
])('%s', (_, enabled) => {
  const isConfined = enabled === undefined;
  const cleanUps = [];
  let stack: Stack;
  let issue: Awaited<ReturnType<Stack['startIssue']>>;
  let variables = {};
  let scripts = 0;

  async function tries(script: string, on = issue) {
    const file = join(stack.logDir, `try-${++scripts}.sh`);
    const exports = Object.entries(variables).map(([name, value]) => `export ${name}='${value}'`);
    writeFileSync(file, [...exports, script].join('\n'));
    await on.comment(`AGENT-RUN{["sh","${file}"]}`);
    return until(script, () => stack.agents.runs(on.ref).find(({ argv }) => argv[1] === file));
  }

  beforeAll(async () => {
    const [open, closed] = [await listen(), await listen()];
    const bystander = spawn('sleep', ['600']);
    stack = await createStack({
      config: ({ dir }) => ({
        routing: {
          ...{ spawnWorkdir: undefined, passEnv: ['PASSED'] },
          sandbox: { enabled, allowHosts: [`127.0.0.1:${open.port}`], readPaths: [join(dir, 'home/reference')] },
        },
      }),
      env: { CLOUD_KEY: 'made-up', PASSED: 'yes' },
    });
    cleanUps.push(stack.close, () => [open.server.close(), closed.server.close(), bystander.kill()]);
    stack.env.PATH = `${stack.home}/.cargo/bin:${process.env.PATH}`;
    const files = {
      ...{ '.ssh/id_ed25519': 'made up', '.cargo/credentials.toml': 'made up', '.profile': '# original\n' },
      ...{ '.cargo/bin/home-tool': '#!/bin/sh\n', 'reference/facts': '', '.claude/projects/other/talk.jsonl': '{}' },
      '.gitconfig': '[user]\nname = Operator\nemail = operator@example.com\n',
    };
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(stack.home, name)), { recursive: true });
      writeFileSync(join(stack.home, name), text, { mode: 0o700 });
    }
    writeFileSync(join(stack.logDir, 'fetch.cjs'), FETCH);
    await stack.start();
    const repo = stack.github.createRepo('acme/site', { cloneUrl: await createOrigin(stack.dir) });
    const other = await stack.startIssue({}, repo);
    issue = await stack.startIssue({}, repo);
    expect(await tries('echo private >"$HOME/notes"', other)).toMatchObject({ code: 0 });
    const [{ cwd, env, argv }] = stack.agents.starts(other.ref);
    variables = {
      ...{ OPERATOR: stack.home, CONFIG: stack.configFile, STATE: stack.stateRoot, LOG: stack.logDir },
      ...{ OTHER_CHECKOUT: cwd, OTHER_HOME: env.HOME, OTHER_PROMPT: argv.at(-1), BYSTANDER: bystander.pid },
      ...{ TMUX_SOCKET: stack.tmux.socket, REDIS_SOCKET: statePaths(stack.stateRoot).redisSocket },
      ...{ OPEN_PORT: open.port, CLOSED_PORT: closed.port },
    };
  });
  afterAll(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

  test.each(Object.entries(REFUSED))(`an agent ${isConfined ? 'cannot' : 'can'} %s`, async (_, script) => {
    const { code, stderr } = await tries(script);
    expect(code === 0, stderr).toBe(!isConfined);
  });

  test.each(Object.entries(ALLOWED))('an agent can %s', async (_, script) => {
    expect(await tries(script)).toMatchObject({ code: 0 });
  });

  test(`a person's shell has its checkout and home, and is ${isConfined ? '' : 'not '}confined`, async () => {
    const [{ cwd, env }] = stack.agents.starts(issue.ref);
    const runs = () => readdirSync(join(stack.stateRoot, 'agents/.gateway')).length;
    const before = runs();
    const input = `pwd; echo $HOME; git fetch -q && echo fetched; cat ${stack.home}/.ssh/id_ed25519 || exit 7`;
    const { stdout, exitCode } = await stack.cli(['sessions', 'shell', issue.ref], { input });
    expect(stdout.split('\n').slice(0, 3)).toEqual([cwd, env.HOME, 'fetched']);
    expect([exitCode, runs()]).toEqual([isConfined ? 7 : 0, before]);

    const line = `exec ${stack.stateRoot}/run/bin/the-loop sessions shell ${issue.ref}`;
    const variables = ['HOME', 'PATH', 'THE_LOOP_CLI_CONFIG', 'THE_LOOP_ADMIN_TOKEN'].flatMap((name) => [
      '-e',
      `${name}=${stack.env[name]}`,
    ]);
    await stack.tmux.run('new-session', '-d', '-s', 'person', ...variables, line);
    const shows = (text: RegExp) => until(String(text), async () => text.test(await stack.tmux.screen('person')));
    await shows(/[#$] *$/m);
    await stack.tmux.run('send-keys', '-t', '=person:', 'echo sleeps-$((1+1)); sleep 600', 'Enter');
    await shows(/sleeps-2/);
    await until('Ctrl-C to end the command, and not the shell', async () => {
      await stack.tmux.run('send-keys', '-t', '=person:', 'C-c', '', 'echo awake-$((1+1))', 'Enter');
      return (await stack.tmux.screen('person')).includes('awake-2');
    });
    await stack.tmux.run('kill-session', '-t', '=person');
    await until('its way out to close', () => runs() === before);
  });

  test('no path of the host reaches the ticket through it', async () => {
    await tries('the-loop comment --body "Changed $PWD/README.md, $HOME and $OTHER_CHECKOUT"');
    const { body } = issue.posted().find((each) => each.body.startsWith('Changed '));
    expect(body).toContain('Changed README.md, ');
    expect(body).not.toContain(stack.dir);
  });

  test('its terminal follows a resize', async () => {
    const { tmuxTarget } = await stack.session(issue.ref);
    const [ready, size] = ['waits', 'size'].map((name) => join(stack.logDir, name));
    const ran = tries(`trap 'stty size </dev/tty >${size}; exit' WINCH; touch ${ready}; while :; do sleep 0.05; done`);
    await until('the trap', () => existsSync(ready));
    await stack.tmux.run('resize-window', '-t', `=${tmuxTarget}:`, '-x', '100', '-y', '30');
    await ran;
    expect(readFileSync(size, 'utf8')).toBe('30 100\n');
  });

  test(`a background job ${isConfined ? 'ends with' : 'outlives'} its agent`, async () => {
    const job = `import('${import.meta.dirname}/../support/agent/identity.mjs').then(({ identityOf }) => {
      fs.writeFileSync(process.env.LOG + '/job', identityOf('self')); setTimeout(() => {}, 60000) })`;
    await tries(`setsid node -e "${job}" >/dev/null 2>&1 &`);
    const file = join(stack.logDir, 'job');
    const identity = await until('the job', () => existsSync(file) && readFileSync(file, 'utf8'));
    const pid = readdirSync('/proc').find((each) => /^\d+$/.test(each) && identityOf(each) === identity);
    expect(pid).toBeDefined();
    await issue.comment('the-loop stop');
    await stack.logged('session.closed', { work_item: issue.ref });
    if (isConfined) await until('the job to end', () => identityOf(pid) !== identity);
    else expect(process.kill(Number(pid))).toBe(true);
  });
});
