import { existsSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { createWorld, read, shell, strategies, write } from './world.ts';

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
  const gitBinary = gitDyingAt(world, 'clone', 'rm -r "$last/.git/refs"; kill -9 $PPID');
  expect((await prepareElsewhere(world, [world.request()], { gitBinary })).signal).toBe('SIGKILL');
  const { path, mainClone } = await world.prepare();
  expect(read(path, 'first.txt')).toBe('first.txt');
  expect(readdirSync(dirname(mainClone))).toEqual(['app']);
});

test('two processes share one clone', async () => {
  const world = createWorld();
  const requests = (name) => [1, 2, 3, 4].map((n) => world.request({ slug: `${name}-${n}` }));
  const runs = await Promise.all(['a', 'b'].map((name) => prepareElsewhere(world, requests(name))));
  expect(runs.flatMap(({ stdout }) => JSON.parse(stdout))).toEqual(Array(8).fill('created'));
});

test('a half-added worktree blocks no other, and is mended', async () => {
  const world = createWorld();
  const record = join(world.root, 'forge.invalid/team/app/.git/worktrees/item-1');
  const damage = `echo initializing > ${record}/locked; echo ${'0'.repeat(40)} > ${record}/HEAD`;
  const dying = world.open({ gitBinary: gitDyingAt(world, 'worktree add', damage) });
  expect((await dying.prepare(world.request())).outcome).toBe('failed');
  const sha = world.remote.publish('refs/heads/trunk', 'new.txt');
  expect(world.head(await world.prepare({ slug: 'item-2' }))).toBe(sha);
  expect(world.head(await world.prepare())).toBe(sha);
});

test('a worktree whose files were half written is finished', async () => {
  const { prepare, git } = createWorld();
  const { path, mainClone } = await prepare();
  rmSync(join(path, 'first.txt'));
  rmSync(join(mainClone, '.git/worktrees/item-1/index'));
  write(join(mainClone, '.git/worktrees/item-1/index.lock'), '');
  await prepare();
  expect([git(path, 'status', '--porcelain'), read(path, 'first.txt')]).toEqual(['', 'first.txt']);
});

test.each(strategies)('an interrupted setup of a %s runs again beside what is there', async (strategy) => {
  const setup = [shell('test -e notes || { echo mine > notes; kill -9 $$; }; touch done')];
  const { checkouts, request, prepare } = createWorld({ strategy, setup });
  expect((await checkouts.prepare(request())).outcome).toBe('failed');
  const { path } = await prepare();
  expect([read(path, 'notes'), existsSync(join(path, 'done'))]).toEqual(['mine', true]);
});

test.each(strategies)('a %s that git cannot read is reported if in use, else set aside', async (strategy) => {
  const { checkouts, request, prepare } = createWorld({ strategy });
  const existing = await prepare();
  const { path } = existing;
  write(join(path, 'notes'), 'mine');
  rmSync(join(path, '.git'), { recursive: true });
  expect((await checkouts.prepare(request({ existing }))).error).toContain('cannot read the checkout');
  await prepare();
  const aside = readdirSync(dirname(path)).find((name) => name.includes('set-aside'));
  expect([read(dirname(path), aside, 'notes'), read(path, 'first.txt')]).toEqual(['mine', 'first.txt']);
});

test('a git that cannot run moves nothing', async () => {
  const { open, request, prepare } = createWorld();
  const { path } = await prepare();
  expect((await open({ gitBinary: 'no-such-git' }).prepare(request())).error).toContain('no-such-git');
  expect(readdirSync(dirname(path))).toEqual(['item-1']);
});

test('the lock that a killed fetch left on a ref does not keep the clone behind', async () => {
  const { remote, prepare, head } = createWorld();
  const lock = join((await prepare()).mainClone, '.git/refs/remotes/origin/trunk.lock');
  write(lock, '');
  utimesSync(lock, 0, 0);
  const sha = remote.publish('refs/heads/trunk', 'new.txt');
  expect(head(await prepare({ slug: 'item-2' }))).toBe(sha);
});
