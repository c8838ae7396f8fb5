import { existsSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { createWorld, read, shell, write } from './world.ts';

function prepareElsewhere({ env, settings }, requests, changes = {}) {
  const job = JSON.stringify({ settings: { ...settings, ...changes }, requests });
  const args = ['--import', 'tsx', join(import.meta.dirname, 'prepare-process.ts'), job];
  return execa(process.execPath, args, { env, extendEnv: false, reject: false });
}

/** A git that does `damage` after the command `step`, and then dies. */
function gitDyingAt({ home }, step, damage) {
  const path = join(home, 'dying-git');
  const script = `git "$@" || exit\ncase " $* " in *" ${step} "*) for last; do :; done; ${damage}; kill -9 $$;; esac\n`;
  write(path, `#!/bin/sh\n${script}`, 0o755);
  return path;
}

test('a process killed during a clone leaves no lock and no half clone behind for long', async () => {
  const world = createWorld();
  const gitBinary = gitDyingAt(world, 'clone', 'rm -r "$last/refs"; kill -9 $PPID');
  expect((await prepareElsewhere(world, [world.request()], { gitBinary })).signal).toBe('SIGKILL');
  const { path, mirror } = await world.prepare();
  expect(read(path, 'first.txt')).toBe('first.txt');
  expect(readdirSync(mirror)).toEqual(['1.git']);
});

test('two processes share one mirror', async () => {
  const world = createWorld();
  const requests = (name) => [1, 2, 3, 4].map((n) => world.request({ slug: `${name}-${n}` }));
  const runs = await Promise.all(['a', 'b'].map((name) => prepareElsewhere(world, requests(name))));
  expect(runs.flatMap(({ stdout }) => JSON.parse(stdout))).toEqual(Array(8).fill('created'));
});

test('a checkout whose files were half written is made again', async () => {
  const world = createWorld();
  const gitBinary = gitDyingAt(world, 'checkout', 'rm first.txt');
  expect((await world.open({ gitBinary, isConfined: false }).prepare(world.request())).outcome).toBe('failed');
  const { path } = await world.prepare();
  expect([world.git(path, 'status', '--porcelain'), readdirSync(dirname(path))]).toEqual(['', ['item-1']]);
});

test('an interrupted setup of a checkout runs again beside what is there', async () => {
  const setup = [shell('test -e notes || { echo mine > notes; kill -9 $$; }; touch done')];
  const { checkouts, request, prepare } = createWorld({ setup });
  expect((await checkouts.prepare(request())).outcome).toBe('failed');
  const { path } = await prepare();
  expect([read(path, 'notes'), existsSync(join(path, 'done'))]).toEqual(['mine', true]);
});

test('a checkout that git cannot read is reported if in use, else set aside', async () => {
  const { checkouts, request, prepare, setAside } = createWorld();
  const existing = await prepare();
  const { path } = existing;
  write(join(path, 'notes'), 'mine');
  rmSync(join(path, '.git'), { recursive: true });
  expect((await checkouts.prepare(request({ existing }))).error).toContain('cannot read the checkout');
  await prepare();
  const [{ folder, unsaved }] = await setAside();
  expect([read(folder, 'notes'), read(path, 'first.txt'), unsaved.length]).toEqual(['mine', 'first.txt', 1]);
});

test('a git that cannot run moves nothing', async () => {
  const { open, request, prepare } = createWorld();
  const { path } = await prepare();
  expect((await open({ gitBinary: 'no-such-git' }).prepare(request())).error).toContain('no-such-git');
  expect(readdirSync(dirname(path))).toEqual(['item-1']);
});

test('the lock that a killed fetch left on a ref does not keep the mirror behind', async () => {
  const { remote, prepare, head } = createWorld();
  const lock = join((await prepare()).mirror, '1.git/refs/heads/trunk.lock');
  write(lock, '');
  utimesSync(lock, 0, 0);
  const sha = remote.publish('refs/heads/trunk', 'new.txt');
  expect(head(await prepare({ slug: 'item-2' }))).toBe(sha);
});

test('old code is never given in silence', async () => {
  const { remote, prepare, checkouts, request } = createWorld();
  const existing = await prepare();
  rmSync(remote.url, { recursive: true });
  for (const changes of [{ slug: 'item-2' }, { existing, isNewSession: true }]) {
    const { checkout, problems } = await checkouts.prepare(request(changes));
    expect([read(checkout.path, 'first.txt'), checkout.gaps]).toEqual(['first.txt', ['stale']]);
    expect(problems).toEqual([{ gap: 'stale', error: expect.stringContaining('first.git') }]);
  }
  expect((await checkouts.prepare(request({ repoId: '2' }))).error).toMatch(/git clone .*does not exist/);
});

test.each([
  ['its objects', (gitDir) => rmSync(join(gitDir, 'objects/pack'), { recursive: true })],
  ['its config', (gitDir) => write(join(gitDir, 'config'), '[[[')],
  ['its HEAD', (gitDir) => rmSync(join(gitDir, 'HEAD'))],
  ['its refs', (gitDir) => write(join(gitDir, 'packed-refs'), 'rubbish')],
])('a mirror that has lost %s gives fresh code all the same', async (_, damage) => {
  const { remote, prepare, head } = createWorld();
  damage(join((await prepare()).mirror, '1.git'));
  const sha = remote.publish('refs/heads/trunk', 'new.txt');
  const checkout = await prepare({ slug: 'item-2' });
  expect([head(checkout), read(checkout.path, 'first.txt')]).toEqual([sha, 'first.txt']);
});

test('a mirror that has lost one file is replaced', async () => {
  const { remote, prepare, git } = createWorld();
  await prepare();
  remote.publish('refs/heads/trunk', 'new.txt');
  const { mirror, path } = await prepare({ slug: 'item-2' });
  const blob = git(path, 'rev-parse', 'HEAD:new.txt');
  rmSync(join(mirror, '1.git/objects', blob.slice(0, 2), blob.slice(2)));
  expect(read((await prepare({ slug: 'item-3' })).path, 'new.txt')).toBe('new.txt');
});

test('a checkout outlives its branch on the remote, and a clean-up of the mirror', async () => {
  const { remote, prepare, git } = createWorld();
  remote.publish('refs/heads/fix', 'fix.txt');
  const { path, mirror } = await prepare({ pull: { branch: 'fix', fromFork: false } });
  git(remote.url, 'branch', '-D', 'fix');
  await prepare({ slug: 'item-2' });
  const objects = join(mirror, '1.git/objects');
  for (const name of readdirSync(objects, { recursive: true })) utimesSync(join(objects, name), 1, 1);
  git(join(mirror, '1.git'), 'gc', '--quiet');
  expect(git(path, 'show', 'HEAD:fix.txt')).toBe('fix.txt');
});
