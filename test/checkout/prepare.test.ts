import { existsSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createWorld, read, shell, strategies, write } from './world.ts';

describe.each(strategies)('%s', (strategy) => {
  test('is laid out under the root, clean, and reused', async () => {
    const { root, prepare, git } = createWorld({ strategy });
    const checkout = await prepare();
    const own = join(root, '.work-items/item-1/forge.invalid/team/app');
    const path = join(root, '.worktrees/forge.invalid/team/app/item-1');
    expect(checkout).toEqual(
      strategy === 'clone'
        ? { strategy, path: own, mainClone: own, branch: 'trunk' }
        : { strategy, path, mainClone: join(root, 'forge.invalid/team/app') },
    );
    expect(git(checkout.path, 'status', '--porcelain')).toBe('');
    write(join(checkout.path, 'first.txt'), 'edited');
    expect(await prepare({}, 'reused')).toEqual(checkout);
    expect(read(checkout.path, 'first.txt')).toBe('edited');
  });

  test('starts from the branch that the remote calls default today', async () => {
    const { remote, prepare, git, head } = createWorld({ strategy });
    await prepare();
    const next = remote.publish('refs/heads/release/next', 'next.txt');
    git(remote.url, 'symbolic-ref', 'HEAD', 'refs/heads/release/next');
    expect(head(await prepare({ slug: 'item-2', defaultBranch: 'trunk' }))).toBe(next);
  });

  test("a fork's pull request is detached at its head, whatever its branch is called", async () => {
    const { remote, prepare, head, checkouts } = createWorld({ strategy });
    const sha = remote.publish('refs/pull/22/head', 'fork.txt');
    const checkout = await prepare({ pull: { number: 22, branch: 'trunk', fromFork: true } });
    expect([head(checkout), checkout.branch]).toEqual([sha, undefined]);
    remote.publish('refs/pull/22/head', 'rewritten.txt');
    await prepare({ slug: 'item-2', pull: { number: 22, fromFork: true } });
    expect(await checkouts.unsavedWork(checkout)).toEqual([]);
  });

  test("the repository's own pull request is on its branch, and a plain push works", async () => {
    const { remote, prepare, git, commit } = createWorld({ strategy });
    git(remote.url, 'update-ref', 'refs/pull/5/head', remote.publish('refs/heads/fix/it', 'fix.txt'));
    const checkout = await prepare({ pull: { number: 5, branch: 'fix/it', fromFork: false } });
    expect(checkout.branch).toBe('fix/it');
    const sha = commit(checkout.path, 'more.txt');
    git(checkout.path, 'push');
    expect(git(remote.url, 'rev-parse', 'fix/it')).toBe(sha);
  });

  test('a pull request that cannot be fetched fails', async () => {
    const { checkouts, request } = createWorld({ strategy });
    const result = await checkouts.prepare(request({ pull: { number: 9, fromFork: true } }));
    expect(result).toEqual({ outcome: 'failed', error: expect.stringContaining('refs/pull/9/head') });
  });

  test('after a rename it stays where it is, follows the new address, and comes back there when deleted', async () => {
    const { home, remote, prepare, git } = createWorld({ strategy });
    const existing = await prepare();
    const renamed = { repo: 'renamed', slug: 'renamed-1', cloneUrl: join(home, 'renamed.git'), existing };
    renameSync(remote.url, renamed.cloneUrl);
    expect(await prepare(renamed, 'reused')).toEqual(existing);
    expect(git(existing.path, 'remote', 'get-url', 'origin')).toBe(renamed.cloneUrl);
    rmSync(existing.path, { recursive: true });
    expect(await prepare(renamed)).toEqual(existing);
    expect(read(existing.path, 'first.txt')).toBe('first.txt');
  });

  test('another repository that takes the name gets a clone of its own', async () => {
    const { createRemote, prepare } = createWorld({ strategy });
    const first = await prepare();
    const second = await prepare({ repoId: '2', cloneUrl: createRemote('second').url });
    expect(second.mainClone).not.toBe(first.mainClone);
    expect(readdirSync(second.path).sort()).toEqual(['.git', 'second.txt']);
    expect(await prepare({}, 'reused')).toEqual(first);
  });

  test('odd but real names work and stay apart', async () => {
    const { remote, prepare, remove } = createWorld({ strategy });
    const made = [];
    for (const repo of ['.github', 'x.git', 'x', '-x']) {
      made.push(await prepare({ repo, slug: '-1.lock', host: 'forge.invalid:8443', cloneUrl: `file://${remote.url}` }));
    }
    expect(new Set(made.map(({ mainClone }) => mainClone)).size).toBe(4);
    for (const checkout of made) expect(await remove(checkout)).toEqual({ outcome: 'removed' });
  });

  test('setup runs once, in the checkout, also when asked twice at once', async () => {
    const { checkouts, request } = createWorld({ strategy, setup: [shell('echo "$THE_LOOP_WORK_ITEM" >> log')] });
    const results = await Promise.all([checkouts.prepare(request()), checkouts.prepare(request())]);
    expect(results.map(({ outcome }) => outcome).sort()).toEqual(['created', 'reused']);
    expect(read(results[0].checkout.path, 'log')).toBe('github:team/app#1');
  });
});

test('twenty worktrees at once all succeed and share their fetches', async () => {
  const { remote, prepare, commands, head } = createWorld();
  await prepare();
  const sha = remote.publish('refs/heads/trunk', 'new.txt');
  const all = await Promise.all(Array.from({ length: 20 }, (_, n) => prepare({ slug: `many-${n}` })));
  expect(all.map(head)).toEqual(Array(20).fill(sha));
  expect(commands.filter(({ argv }) => argv.includes('fetch')).length).toBeLessThanOrEqual(2);
});

test('a remote that is away is tolerated once there is a clone', async () => {
  const { remote, prepare, checkouts, request } = createWorld();
  await prepare();
  rmSync(remote.url, { recursive: true });
  expect(read((await prepare({ slug: 'item-2' })).path, 'first.txt')).toBe('first.txt');
  expect((await checkouts.prepare(request({ repo: 'other' }))).error).toMatch(/git clone .*does not exist/);
});

test('a branch that is held, or has unpushed commits, is left alone', async () => {
  const { remote, prepare, remove, git, commit, head } = createWorld();
  const sha = remote.publish('refs/heads/fix', 'fix.txt');
  git(remote.url, 'update-ref', 'refs/pull/5/head', sha);
  const pull = { number: 5, branch: 'fix', fromFork: false };
  const holder = await prepare({ pull });
  expect((await prepare({ slug: 'item-2', pull })).branch).toBeUndefined();
  const unpushed = commit(holder.path, 'unpushed.txt');
  await remove(holder, true);
  const third = await prepare({ slug: 'item-3', pull });
  expect([third.branch, head(third), git(third.path, 'rev-parse', 'fix')]).toEqual([undefined, sha, unpushed]);
});

test('a deleted worktree comes back with its commits', async () => {
  const { prepare, commit, head } = createWorld();
  const existing = await prepare();
  const sha = commit(existing.path, 'work.txt');
  rmSync(existing.path, { recursive: true });
  expect(head(await prepare({ existing }))).toBe(sha);
});

test('a clone that was already in the workspace is adopted', async () => {
  const { home, root, remote, prepare, git } = createWorld();
  const clone = join(root, 'forge.invalid/team/app');
  git(home, 'clone', remote.url, clone);
  expect((await prepare()).mainClone).toBe(clone);
  expect(git(clone, 'branch', '--show-current')).toBe('trunk');
});

test('a root behind a symlink gives real paths', async () => {
  const { home, open, request } = createWorld();
  symlinkSync(home, join(home, 'link'));
  const { checkout } = await open({ root: join(home, 'link/root') }).prepare(request());
  expect(checkout.mainClone).toBe(join(home, 'root/forge.invalid/team/app'));
});

test('an empty repository can be cloned, and says why it has no worktree', async () => {
  const { home, git, open, request } = createWorld();
  git(home, 'init', '--bare', 'empty.git');
  const empty = request({ cloneUrl: join(home, 'empty.git') });
  expect((await open().prepare(empty)).error).toContain('has no commit');
  const clones = open({ strategy: 'clone' });
  const { checkout } = await clones.prepare(empty);
  expect(await clones.prepare(empty)).toEqual({ outcome: 'reused', checkout });
  expect(await clones.unsavedWork(checkout)).toEqual([]);
});

test.each([
  [shell('seq 500; echo no disk >&2; exit 7'), /^setup command "sh -c seq.*" exited with 7: 493\n.*500\nno disk$/s],
  [shell('sleep 60', 0.2), /^setup command "sh -c sleep 60" timed out after 0.2 s$/],
  [{ command: 'no-such-program', args: [], timeoutSeconds: 9 }, /"no-such-program" could not start/],
])('a failed setup is named, stops the rest and is tried again: %#', async (command, error) => {
  const { home, open, request } = createWorld();
  const later = shell('touch ~/later');
  expect((await open({ setup: [command, later] }).prepare(request())).error).toMatch(error);
  expect(existsSync(join(home, 'later'))).toBe(false);
  expect((await open({ setup: [later] }).prepare(request())).outcome).toBe('created');
  expect(existsSync(join(home, 'later'))).toBe(true);
});
