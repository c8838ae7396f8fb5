import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { machineThroughTmux } from '../../services/tmux-runner/machine/through-tmux.ts';
import { connectTmux } from '../../services/tmux-runner/tmux/tmux.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';
import { untilEnded } from '../support/until-ended.ts';

const dir = realpathSync(mkdtempSync(join(tmpdir(), 'loop-')));
const folder = join(dir, `it's #S`);
const server = privateTmux(dir);
const tmux = connectTmux({
  binary: 'tmux',
  socket: server.socket,
  mayStartServer: false,
  timeoutMs: 30_000,
  env: { PATH: process.env.PATH, SIDE: 'container' },
});
const command = [process.execPath, resolve('dist/the-loop.js')];
const machine = machineThroughTmux({ tmux, command, socketPath: join(folder, 'link'), withheld: ['SECRET'] });
const run = (argv, options = {}) => machine.run({ argv, timeoutMs: 30_000, ...options });

beforeAll(() => void mkdirSync(folder));
afterAll(async () => {
  machine.close();
  tmux.close();
  await server.stop();
  rmSync(dir, { recursive: true });
});

test("waits for no server, then runs with the server's environment less our secrets", async () => {
  expect(await run(['true'])).toEqual({ outcome: 'not-started', error: "the host's tmux server is away" });
  const env = { PATH: process.env.PATH, SIDE: 'host', SSH_AUTH_SOCK: '/agent', SECRET: 'ours' };
  const start = ['-S', server.socket, '-f', '/dev/null', 'start-server', ';', 'set', '-s', 'exit-empty', 'off'];
  await execa('tmux', start, { env, extendEnv: false });
  const script = 'echo $SIDE $SSH_AUTH_SOCK $SECRET $GIVEN $PWD; echo oops >&2; exit 3';
  expect(await run(['sh', '-c', script], { env: { GIVEN: 'given' }, cwd: dir })).toEqual({
    outcome: 'exited',
    code: 3,
    stdout: `host /agent given ${dir}`,
    stderr: 'oops',
  });
});

test('any argument arrives and comes back as it is', async () => {
  const texts = fc.string({ unit: 'binary' }).filter((text) => !text.includes('\0'));
  const roundTrip = async (text) => void expect((await run(['printf', '%s.', text])).stdout).toBe(`${text}.`);
  await fc.assert(fc.asyncProperty(texts, roundTrip), { seed: 1, numRuns: 20, examples: [['a\u2028b\n#{pid}$(x)']] });
});

test('a slow command holds up neither tmux nor other commands, and its timeout ends its children', async () => {
  const slow = run(['sh', '-c', 'until [ -e go ]; do sleep 0.05; done'], { cwd: dir });
  expect(await tmux.run('list-sessions')).toMatchObject({ outcome: 'ok' });
  await run(['touch', join(dir, 'go')]);
  expect(await slow).toMatchObject({ code: 0 });

  const result = await run(['sh', '-c', 'sleep 60 & echo $! > pid; wait'], { cwd: dir, timeoutMs: 1500 });
  expect(result).toEqual({ outcome: 'timed-out' });
  await untilEnded(readFileSync(join(dir, 'pid'), 'utf8').trim());
});

test("a command in flight fails when the host's end is killed, and the next one works", async () => {
  expect(await run(['sh', '-c', 'kill -9 $PPID'])).toMatchObject({ outcome: 'not-started' });
  expect(await run(['true'])).toMatchObject({ code: 0 });
});

test('no process, session or file is left', async () => {
  const { stdout: pid } = await run(['sh', '-c', 'echo $PPID']);
  machine.close();
  tmux.close();
  await untilEnded(pid);
  await until('no session', async () => (await server.sessions()).length === 0);
  expect(readdirSync(folder)).toEqual([]);
});
