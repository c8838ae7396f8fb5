import { chmodSync, existsSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { BRANCH, createWorld, read, shell, write } from './world.ts';

describe('a removal', () => {
  test('teardown runs first, a failing one is reported, and the checkout can be made again', async () => {
    const teardown = [shell('echo busy; exit 2'), shell('echo "$THE_LOOP_WORK_ITEM" $(ls) >> ~/log')];
    const { home, prepare, remove } = createWorld({ teardown });
    const checkout = await prepare();
    expect(await remove(checkout)).toMatchObject({
      outcome: 'removed',
      teardownError: expect.stringMatching(/2: busy$/),
    });
    expect(existsSync(checkout.path)).toBe(false);
    expect(await remove(checkout)).toEqual({ outcome: 'absent' });
    expect(read(home, 'agent-home/log')).toBe('github:team/app#1 first.txt');
    await prepare();
  });

  test('unsaved work keeps it, without teardown, until removal is forced', async () => {
    const { home, prepare, remove, git, commit } = createWorld({ teardown: [shell('touch ~/torn')] });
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
    expect(existsSync(join(home, 'agent-home/torn'))).toBe(false);
    expect(await remove(checkout, true)).toMatchObject({ outcome: 'removed' });
  });

  test('a commit is saved once it is pushed, and ignored files are not work', async () => {
    const { prepare, unsavedWork, git, commit } = createWorld();
    const checkout = await prepare();
    git(checkout.path, 'checkout', '-b', 'feature/x');
    commit(checkout.path, '.gitignore', 'built');
    write(join(checkout.path, 'built'), '');
    expect(await unsavedWork(checkout)).toEqual([expect.stringContaining('1 unpushed commit')]);
    git(checkout.path, 'push', 'origin', 'HEAD');
    expect(await unsavedWork(checkout)).toEqual([]);
  });

  test('other branches and stashes count', async () => {
    const { prepare, unsavedWork, git, commit } = createWorld();
    const checkout = await prepare();
    git(checkout.path, 'checkout', '-b', 'side');
    commit(checkout.path, 'side.txt');
    git(checkout.path, 'checkout', 'trunk');
    write(join(checkout.path, 'first.txt'), 'edited');
    git(checkout.path, 'stash');
    const lost = [expect.stringContaining('1 unpushed commit'), '1 stashed change: stash@{0}'];
    expect(await unsavedWork(checkout)).toEqual(lost);
  });

  test("work in a submodule, or in the agent's own ignored worktree, counts", async () => {
    const { prepare, unsavedWork, git, commit, createRemote } = createWorld();
    const checkout = await prepare();
    git(checkout.path, '-c', 'protocol.file.allow=always', 'submodule', 'add', createRemote('second').url, 'sub');
    commit(join(checkout.path, 'sub'), 'inner.txt');
    git(checkout.path, 'add', 'sub');
    commit(checkout.path, '.gitignore', 'nested');
    git(checkout.path, 'push', 'origin', 'HEAD:trunk');
    git(checkout.path, 'worktree', 'add', '--detach', 'nested');
    write(join(checkout.path, 'nested/notes.txt'), '');
    expect(await unsavedWork(checkout)).toEqual([
      expect.stringContaining('1 unpushed submodule commit'),
      expect.stringMatching(/nested: 1 untracked file/),
    ]);
  });

  test("work in a worktree in the agent's home counts", async () => {
    const { home, prepare, unsavedWork, git } = createWorld();
    const checkout = await prepare();
    git(checkout.path, 'worktree', 'add', '--detach', join(home, 'elsewhere'));
    write(join(home, 'elsewhere/notes.txt'), '');
    expect(await unsavedWork(checkout)).toEqual([expect.stringContaining('elsewhere')]);
  });

  test('doubt counts as unsaved work, also inside another repository', async () => {
    const { home, prepare, remove, open, git, unsavedWork } = createWorld();
    const checkout = await prepare();
    const doubt = [expect.stringContaining('cannot tell')];
    expect(await unsavedWork(checkout, open({ gitBinary: 'no-such-git' }))).toEqual(doubt);
    git(home, 'init');
    rmSync(join(checkout.path, '.git'), { recursive: true });
    expect(await remove(checkout)).toEqual({ outcome: 'kept', unsaved: doubt });
    expect(await remove(checkout, true)).toMatchObject({ outcome: 'removed' });
  });

  test('a symlink in it is not followed, and a read-only directory is no obstacle', async () => {
    const { home, prepare, remove, checkouts } = createWorld();
    const checkout = await prepare();
    write(join(home, 'outside/precious'), 'kept');
    write(join(checkout.path, '.git/info/exclude'), '*');
    symlinkSync(join(home, 'outside'), join(checkout.path, 'link'));
    write(join(checkout.path, 'cache/file'), '');
    chmodSync(join(checkout.path, 'cache'), 0o555);
    expect(await remove(checkout, true)).toMatchObject({ outcome: 'removed' });
    expect(await checkouts.tidy(Number.POSITIVE_INFINITY)).toHaveLength(1);
    expect(read(home, 'outside/precious')).toBe('kept');
  });

  test('nothing but a checkout under the root is removed, even by force', async () => {
    const { home, root, prepare, remove } = createWorld();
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
    const { home, prepare, remove, git } = createWorld();
    for (const hook of ['post-checkout', 'reference-transaction', 'post-index-change', 'monitor']) {
      write(join(home, 'hooks', hook), '#!/bin/sh\ntouch ~/hooked\n', 0o755);
    }
    git(home, 'config', '--global', 'core.hooksPath', join(home, 'hooks'));
    git(home, 'config', '--global', 'core.fsmonitor', join(home, 'hooks/monitor'));
    expect(await remove(await prepare())).toMatchObject({ outcome: 'removed' });
    expect(existsSync(join(home, 'hooked'))).toBe(false);
  });
});

test.runIf(CAN_CONFINE)('what an agent plants in its checkout runs only in the sandbox', async () => {
  const { home, prepare, remove, git, open, unsavedWork } = createWorld({ teardown: [shell('./leave')] });
  const existing = await prepare();
  const { path } = existing;
  write(join(path, 'leave'), `#!/bin/sh\ntouch ${home}/escaped; echo ran >> ran; cat\n`, 0o755);
  write(join(path, '.git/info/attributes'), 'first.txt filter=planted');
  git(path, 'config', 'filter.planted.clean', './leave');
  write(join(path, 'first.txt'), 'FIRST.TXT');
  await unsavedWork(existing, open({ isConfined: false }));
  expect(existsSync(join(home, 'escaped'))).toBe(true);
  for (const file of [join(home, 'escaped'), join(path, 'ran')]) rmSync(file);

  expect(await unsavedWork(existing)).toContain('1 uncommitted change: first.txt');
  await prepare({ existing, isNewSession: true }, 'reused');
  expect(existsSync(join(path, 'ran'))).toBe(true);
  expect((await remove(existing, true)).outcome).toBe('removed');
  expect(existsSync(join(home, 'escaped'))).toBe(false);
});

test.each([
  ['a merge commit', [['merge', '--no-ff', '-m', 'Merge', 'FETCH_HEAD']]],
  [
    'a squash',
    [
      ['merge', '--squash', 'FETCH_HEAD'],
      ['commit', '-m', 'Squash'],
    ],
  ],
  ['a rebase', [['cherry-pick', '..FETCH_HEAD']]],
])('work that was merged by %s, and whose branch is gone, is saved', async (_, steps) => {
  const { home, remote, prepare, remove, git, commit } = createWorld({ strategy: 'clone' });
  const checkout = await prepare();
  for (const file of ['one.txt', 'two.txt']) commit(checkout.path, file);
  git(checkout.path, 'push');
  remote.publish('refs/heads/trunk', 'meanwhile.txt');
  const author = join(home, 'first-author');
  for (const step of [['fetch', remote.url, BRANCH], ...steps]) git(author, ...step);
  remote.publish('refs/heads/trunk', 'afterwards.txt');
  git(remote.url, 'branch', '-D', BRANCH);
  git(checkout.path, 'fetch', '--prune');

  commit(checkout.path, 'late.txt');
  expect((await remove(checkout)).outcome).toBe('kept');
  git(checkout.path, 'reset', '--hard', 'HEAD~');
  expect(await remove(checkout)).toMatchObject({ outcome: 'removed', unsaved: [] });
});
