import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BRANCH, createWorld, read, write } from './world.ts';

/** A shared clone with two detached worktrees, as the last release made them. */
function withWorktrees() {
  const world = createWorld();
  const { home, root, remote, git } = world;
  const mainClone = join(root, 'forge.invalid/team/app');
  git(home, 'clone', '--no-checkout', remote.url, mainClone);
  git(mainClone, 'update-ref', '--no-deref', 'HEAD', 'HEAD');
  git(mainClone, 'branch', '-D', 'trunk');
  const [existing, other] = ['item-1', 'item-2'].map((slug) => {
    const path = join(root, '.worktrees/forge.invalid/team/app', slug);
    git(mainClone, 'worktree', 'add', '--detach', path, 'origin/trunk');
    return { strategy: 'worktree', path, mainClone };
  });
  return { ...world, mainClone, existing, other, path: existing.path };
}

test('a dirty worktree keeps all that is its own, and gets nothing of its neighbour', async () => {
  const { home, prepare, git, commit, head, createRemote, mainClone, existing, other, path, unsavedWork } =
    withWorktrees();
  git(mainClone, 'config', 'http.extraHeader', 'Authorization: made-up');
  git(mainClone, 'config', 'set.up', 'kept');
  write(join(mainClone, '.git/lfs/logs/failure.log'), 'made-up');
  git(path, 'checkout', '-b', 'fix/it');
  git(path, '-c', 'protocol.file.allow=always', 'submodule', 'add', createRemote('second').url, 'vendor/sub');
  const unpushed = commit(path, '.gitignore', 'nested\n.env');
  const inner = commit(join(path, 'vendor/sub'), 'inner.txt');
  git(path, 'worktree', 'add', '-b', 'helper', 'nested');
  write(join(path, 'nested/first.txt'), 'nested edit');
  write(join(path, 'first.txt'), 'stashed');
  git(path, 'stash');
  git(other.path, 'checkout', '-b', 'neighbour');
  commit(other.path, 'theirs.txt');
  write(join(other.path, 'first.txt'), 'their stash');
  git(other.path, 'stash');
  write(join(path, 'first.txt'), 'staged');
  git(path, 'add', 'first.txt');
  for (const file of ['first.txt', 'notes.txt', '.env']) write(join(path, file), 'newest');
  const status = git(path, 'status', '--porcelain');

  expect(await unsavedWork(existing)).toContain(`1 unpushed commit: ${unpushed.slice(0, 7)}`);
  expect(statSync(join(path, '.git')).isFile(), 'a question leaves a live agent undisturbed').toBe(true);
  const checkout = await prepare({ existing }, 'reused');
  expect(checkout).toMatchObject({ path, mainClone: path, branch: 'fix/it', ownBranch: 'fix/it' });
  expect(git(other.path, 'show', 'stash:first.txt')).toBe('their stash');

  renameSync(mainClone, join(home, 'moved-away'));
  expect([head(checkout), git(path, 'status', '--porcelain')]).toEqual([unpushed, status]);
  expect([git(path, 'show', ':first.txt'), read(path, '.env')]).toEqual(['staged', 'newest']);
  expect([git(path, 'stash', 'list', '--format=%gd'), git(path, 'show', 'stash:first.txt')]).toEqual([
    'stash@{0}',
    'stashed',
  ]);
  expect(git(path, 'branch', '--format=%(refname:short)')).toBe('fix/it\nhelper');
  expect(git(join(path, 'vendor/sub'), 'status', '--porcelain')).toBe('');
  expect(git(join(path, 'vendor/sub'), 'rev-parse', 'HEAD')).toBe(inner);
  expect(git(join(path, 'nested'), 'status', '--porcelain')).toBe('M first.txt');
  expect(git(path, 'config', 'set.up')).toBe('kept');
  expect(read(path, '.git/config')).not.toContain('made-up');
  expect(existsSync(join(path, '.git/lfs/logs'))).toBe(false);
  git(path, 'fsck');
});

test("a detached one gets the issue's branch, also when Redis has lost it", async () => {
  const { prepare, checkouts, git, commit, head, path, remote } = withWorktrees();
  const sha = commit(path, 'work.txt');
  const checkout = await prepare({ existing: await checkouts.recognize(path) }, 'reused');
  expect([checkout.branch, head(checkout)]).toEqual([BRANCH, sha]);
  git(path, 'push');
  expect(git(remote.url, 'rev-parse', BRANCH)).toBe(sha);
});

test('a rebase that was under way can be finished', async () => {
  const { prepare, git, commit, existing, path } = withWorktrees();
  const base = commit(path, 'first.txt', 'base');
  git(path, 'checkout', '-b', 'fix', 'HEAD~');
  commit(path, 'first.txt', 'mine');
  expect(() => git(path, 'rebase', base)).toThrow();
  await prepare({ existing }, 'reused');
  git(path, 'add', 'first.txt');
  git(path, '-c', 'core.editor=true', 'rebase', '--continue');
  expect([git(path, 'branch', '--show-current'), git(path, 'rev-parse', 'HEAD~')]).toEqual(['fix', base]);
});

test.each([
  ['its directory', (path) => rmSync(path, { recursive: true })],
  ['its link, in a conversion that crashed', (path) => rmSync(join(path, '.git'))],
])('one that has lost %s comes back with its commits', async (_, lose) => {
  const { prepare, commit, head, existing, path } = withWorktrees();
  const sha = commit(path, 'work.txt');
  lose(path);
  expect([head(await prepare({ existing }, 'reused')), read(path, 'work.txt')]).toEqual([sha, 'work.txt']);
});

test('one that is closed goes aside whole, and the next start is on the branch that it pushed', async () => {
  const { prepare, remove, git, commit, head, existing, other, path, mainClone, setAside } = withWorktrees();
  write(join(other.path, 'first.txt'), 'their stash');
  git(other.path, 'stash');
  git(path, 'checkout', '-b', 'fix');
  const sha = commit(path, 'work.txt');
  expect((await remove(existing)).outcome).toBe('kept');
  git(path, 'push', 'origin', 'fix');
  expect(await remove(existing)).toMatchObject({ outcome: 'removed', unsaved: [] });
  expect(existsSync(join(mainClone, '.git/worktrees/item-1'))).toBe(false);
  expect(git((await setAside())[0].folder, 'rev-parse', 'HEAD')).toBe(sha);
  const checkout = await prepare();
  expect([checkout.branch, head(checkout)]).toEqual(['fix', sha]);
  expect((await remove({ ...existing, path: mainClone }, true)).error).toContain('left alone');
});

test("a clone of its own leaves the default branch for the issue's, with its work", async () => {
  const { home, root, remote, prepare, git, commit, head } = createWorld();
  const path = join(root, '.work-items/item-1/forge.invalid/team/app');
  git(home, 'clone', remote.url, path);
  const sha = commit(path, 'work.txt');
  const checkout = await prepare({ existing: { strategy: 'clone', path, mainClone: path } }, 'reused');
  expect([checkout.branch, checkout.ownBranch, head(checkout)]).toEqual([BRANCH, BRANCH, sha]);
});

test("an agent cannot pass its checkout off as another's worktree", async () => {
  const { prepare, checkouts, request, mainClone } = withWorktrees();
  const existing = await prepare({ slug: 'item-3' });
  rmSync(join(existing.path, '.git'), { recursive: true });
  write(join(existing.path, '.git'), `gitdir: ${mainClone}/.git/worktrees/item-2`);
  await checkouts.prepare(request({ existing }));
  expect(statSync(join(existing.path, '.git')).isFile()).toBe(true);
  expect((await checkouts.grantFor(checkouts.owner(request({ existing })))).reads).not.toContain(
    join(mainClone, '.git'),
  );
});

test('a damaged one can be cleaned up, and then never expires', async () => {
  const { prepare, remove, existing, path, mainClone, setAside } = withWorktrees();
  write(join(path, 'notes.txt'), 'mine');
  write(join(mainClone, '.git/packed-refs'), 'rubbish');
  expect((await remove(existing)).outcome).toBe('kept');
  expect((await remove(existing, true)).outcome).toBe('removed');
  const [{ folder, unsaved }] = await setAside();
  expect([read(folder, 'notes.txt'), unsaved.length > 0]).toEqual(['mine', true]);
  expect(existsSync(join((await prepare()).path, 'notes.txt'))).toBe(false);
});
