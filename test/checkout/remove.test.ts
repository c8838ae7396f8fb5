import { chmodSync, existsSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createWorld, read, shell, strategies, write } from './world.ts';

describe.each(strategies)('%s', (strategy) => {
  test('teardown runs first, a failing one is reported, and the checkout can be made again', async () => {
    const teardown = [shell('echo busy; exit 2'), shell('echo "$THE_LOOP_WORK_ITEM" $(ls) >> ~/log')];
    const { home, prepare, remove } = createWorld({ strategy, teardown });
    const checkout = await prepare();
    expect(await remove(checkout)).toEqual({ outcome: 'removed', teardownError: expect.stringMatching(/2: busy$/) });
    expect(existsSync(checkout.path)).toBe(false);
    expect(existsSync(checkout.mainClone)).toBe(strategy === 'worktree');
    expect(await remove(checkout)).toEqual({ outcome: 'absent' });
    expect(read(home, 'log')).toBe('github:team/app#1 first.txt');
    await prepare();
  });

  test('unsaved work keeps it, without teardown, until removal is forced', async () => {
    const { home, prepare, remove, git, commit } = createWorld({ strategy, teardown: [shell('touch ~/torn')] });
    const checkout = await prepare();
    git(checkout.path, 'config', 'status.showUntrackedFiles', 'no');
    git(checkout.path, 'checkout', '--detach');
    const sha = commit(checkout.path, 'work.txt');
    write(join(checkout.path, 'first.txt'), 'edited');
    write(join(checkout.path, 'notes.txt'), 'new');
    const unsaved = ['1 uncommitted change: first.txt', '1 untracked file: notes.txt'];
    expect(await remove(checkout)).toEqual({
      outcome: 'kept',
      unsaved: [...unsaved, `1 unpushed commit: ${sha.slice(0, 7)}`],
    });
    expect(existsSync(join(home, 'torn'))).toBe(false);
    expect(await remove(checkout, true)).toEqual({ outcome: 'removed' });
  });

  test('a commit is saved once it is pushed, and ignored files are not work', async () => {
    const { prepare, checkouts, git, commit } = createWorld({ strategy });
    const checkout = await prepare();
    git(checkout.path, 'checkout', '-b', 'feature/x');
    commit(checkout.path, '.gitignore', 'built');
    write(join(checkout.path, 'built'), '');
    expect(await checkouts.unsavedWork(checkout)).toEqual([expect.stringContaining('1 unpushed commit')]);
    git(checkout.path, 'push', 'origin', 'HEAD');
    expect(await checkouts.unsavedWork(checkout)).toEqual([]);
  });

  test('other branches and stashes count only where they would be lost', async () => {
    const { prepare, checkouts, git, commit } = createWorld({ strategy });
    const checkout = await prepare();
    git(checkout.path, 'checkout', '-b', 'side');
    commit(checkout.path, 'side.txt');
    git(checkout.path, 'checkout', 'trunk');
    write(join(checkout.path, 'first.txt'), 'edited');
    git(checkout.path, 'stash');
    const lost = [expect.stringContaining('1 unpushed commit'), '1 stashed change: stash@{0}'];
    expect(await checkouts.unsavedWork(checkout)).toEqual(strategy === 'clone' ? lost : []);
  });

  test("work in a submodule, or in the agent's own ignored worktree, counts", async () => {
    const { prepare, checkouts, git, commit, createRemote } = createWorld({ strategy });
    const checkout = await prepare();
    git(checkout.path, '-c', 'protocol.file.allow=always', 'submodule', 'add', createRemote('second').url, 'sub');
    commit(join(checkout.path, 'sub'), 'inner.txt');
    git(checkout.path, 'add', 'sub');
    commit(checkout.path, '.gitignore', 'nested');
    git(checkout.path, 'push', 'origin', 'HEAD:trunk');
    git(checkout.path, 'worktree', 'add', '--detach', 'nested');
    write(join(checkout.path, 'nested/notes.txt'), '');
    expect(await checkouts.unsavedWork(checkout)).toEqual([
      expect.stringContaining('1 unpushed submodule commit'),
      expect.stringMatching(/nested: 1 untracked file/),
    ]);
  });

  test('doubt counts as unsaved work, also inside another repository', async () => {
    const { home, prepare, remove, open, git } = createWorld({ strategy });
    const checkout = await prepare();
    const doubt = [expect.stringContaining('cannot tell')];
    expect(await open({ gitBinary: 'no-such-git' }).unsavedWork(checkout)).toEqual(doubt);
    git(home, 'init');
    rmSync(join(checkout.path, '.git'), { recursive: true });
    expect(await remove(checkout)).toEqual({ outcome: 'kept', unsaved: doubt });
    expect(await remove(checkout, true)).toEqual({ outcome: 'removed' });
  });

  test('a symlink in it is not followed, and a read-only directory is no obstacle', async () => {
    const { home, prepare, remove } = createWorld({ strategy });
    const checkout = await prepare();
    write(join(home, 'outside/precious'), 'kept');
    symlinkSync(join(home, 'outside'), join(checkout.path, 'link'));
    write(join(checkout.path, 'cache/file'), '');
    chmodSync(join(checkout.path, 'cache'), 0o555);
    expect(await remove(checkout, true)).toEqual({ outcome: 'removed' });
    expect(read(home, 'outside/precious')).toBe('kept');
  });

  test('nothing but a checkout under the root is removed, even by force', async () => {
    const { home, root, prepare, remove } = createWorld({ strategy });
    const checkout = await prepare();
    for (const path of [home, root, dirname(checkout.path), join(checkout.path, '.git')]) {
      expect((await remove({ ...checkout, path }, true)).error).toContain('left alone');
    }
    for (const [n, path] of [checkout.path, dirname(checkout.path)].entries()) {
      renameSync(path, join(home, `moved-${n}`));
      symlinkSync(join(home, `moved-${n}`), path);
      expect((await remove(checkout, true)).error).toContain('is a symlink');
    }
    expect(read(checkout.path, 'first.txt')).toBe('first.txt');
  });

  test('no hook runs', async () => {
    const { home, prepare, remove, git } = createWorld({ strategy });
    for (const hook of ['post-checkout', 'reference-transaction', 'post-index-change', 'monitor']) {
      write(join(home, 'hooks', hook), '#!/bin/sh\ntouch ~/hooked\n', 0o755);
    }
    git(home, 'config', '--global', 'core.hooksPath', join(home, 'hooks'));
    git(home, 'config', '--global', 'core.fsmonitor', join(home, 'hooks/monitor'));
    expect(await remove(await prepare())).toEqual({ outcome: 'removed' });
    expect(existsSync(join(home, 'hooked'))).toBe(false);
  });
});

test('the shared clone is never removed', async () => {
  const { prepare, remove } = createWorld();
  const { mainClone } = await prepare();
  for (const strategy of strategies) {
    expect((await remove({ strategy, path: mainClone, mainClone }, true)).outcome).toBe('failed');
  }
  expect(readdirSync(mainClone)).toEqual(['.git']);
});

test('the commits of a worktree whose directory is gone outlive removals', async () => {
  const { prepare, remove, commit } = createWorld();
  const gone = await prepare();
  commit(gone.path, 'work.txt');
  rmSync(gone.path, { recursive: true });
  await remove(await prepare({ slug: 'item-2' }));
  expect((await remove(gone)).outcome).toBe('kept');
  expect(await remove(gone, true)).toEqual({ outcome: 'absent' });
  expect(existsSync(join((await prepare()).path, 'work.txt'))).toBe(false);
});
