import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { localMachine } from '../../libs/machine/machine.ts';
import { untilEnded } from '../support/until-ended.ts';

const machine = localMachine({ PATH: process.env.PATH, BASE: 'base', BOTH: 'base' });
const run = (argv, options = {}) => machine.run({ argv, timeoutMs: 30_000, ...options });

function directory() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'loop-host-')));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

test('reports the code and both outputs of a program run in its directory', async () => {
  const cwd = directory();
  const result = await run(['sh', '-c', 'pwd; echo oops >&2; exit 3'], { cwd });
  expect(result).toEqual({ outcome: 'exited', code: 3, stdout: cwd, stderr: 'oops' });
});

test('no shell reads the arguments', async () => {
  expect((await run(['printf', '%s|', '$BASE', 'a b', '*', ''])).stdout).toBe('$BASE|a b|*||');
});

test('a program gets the given environment and nothing else', async () => {
  const { stdout } = await run(['env'], { env: { BOTH: 'laid over' } });
  expect(stdout.split('\n').sort()).toEqual(['BASE=base', 'BOTH=laid over', `PATH=${process.env.PATH}`]);
});

test.each([
  ['a missing program', ['no-such-program'], {}, 'ENOENT'],
  ['a missing directory', ['true'], { cwd: '/no/such/directory' }, '/no/such/directory'],
  ['a NUL in an argument', ['echo', 'a\0b'], {}, 'NUL'],
  ['a NUL in the environment', ['true'], { env: { SECRET: 'a\0b' } }, 'NUL'],
])('%s is not started', async (_, argv, options, cause) => {
  expect(await run(argv, options)).toEqual({ outcome: 'not-started', error: expect.stringContaining(cause) });
});

test('death by a signal is a failure', async () => {
  expect(await run(['sh', '-c', 'kill -9 $$'])).toMatchObject({ outcome: 'exited', code: 128 });
});

test('a timeout ends the children too', async () => {
  const cwd = directory();
  const result = await run(['sh', '-c', 'sleep 60 & echo $! > pid; wait'], { cwd, timeoutMs: 1500 });
  expect(result).toEqual({ outcome: 'timed-out' });
  const pid = readFileSync(join(cwd, 'pid'), 'utf8').trim();
  await untilEnded(pid);
});

test('a very long timeout does not fire at once', async () => {
  expect(await run(['sleep', '0.1'], { timeoutMs: 2 ** 40 })).toMatchObject({ outcome: 'exited', code: 0 });
});

test('a program that leaves a daemon behind has still ended, and the daemon lives', async () => {
  const result = await run(['sh', '-c', 'sleep 60 & echo $!']);
  expect(result).toMatchObject({ outcome: 'exited', code: 0, stdout: expect.stringMatching(/^\d+$/) });
  expect(process.kill(Number(result.stdout))).toBe(true);
});
