import { existsSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BRANCH, createWorld, read, shell, strategies, write } from './world.ts';

describe('a checkout', () => {
  test.each(strategies)('of the strategy %s is laid out under the root, clean, and reused', async (strategy) => {
    const { root, prepare, git } = createWorld({ strategy });
    const checkout = await prepare();
    const layout = {
      clone: '.work-items/item-1/forge.invalid/team/app',
      worktree: '.worktrees/forge.invalid/team/app/item-1',
    };
    const path = join(root, layout[strategy]);
    expect(checkout).toMatchObject({ strategy, path, mainClone: path, branch: BRANCH, ownBranch: BRANCH });
    expect(existsSync(join(path, '.git/objects/info/alternates'))).toBe(strategy === 'worktree');
    expect(git(checkout.path, 'status', '--porcelain')).toBe('');
    write(join(checkout.path, 'first.txt'), 'edited');
    expect(await prepare({}, 'reused')).toEqual(checkout);
    expect(read(checkout.path, 'first.txt')).toBe('edited');
  });

  test('starts from the branch that the remote calls default today', async () => {
    const { remote, prepare, git, head } = createWorld();
    await prepare();
    const next = remote.publish('refs/heads/release/next', 'next.txt');
    git(remote.url, 'symbolic-ref', 'HEAD', 'refs/heads/release/next');
    expect(head(await prepare({ slug: 'item-2', defaultBranch: 'trunk' }))).toBe(next);
  });

  test("a fork's pull request is detached at its head, whatever its branch is called", async () => {
    const { remote, prepare, head, unsavedWork } = createWorld();
    const sha = remote.publish('refs/pull/22/head', 'fork.txt');
    const checkout = await prepare({ number: 22, pull: { branch: 'trunk', fromFork: true } });
    expect([head(checkout), checkout.branch]).toEqual([sha, undefined]);
    remote.publish('refs/pull/22/head', 'rewritten.txt');
    await prepare({ slug: 'item-2', number: 22, pull: { fromFork: true } });
    expect(await unsavedWork(checkout)).toEqual([]);
  });

  test("the repository's own pull request is on its branch, and a plain push works", async () => {
    const { remote, prepare, git, commit } = createWorld();
    git(remote.url, 'update-ref', 'refs/pull/5/head', remote.publish('refs/heads/fix/it', 'fix.txt'));
    const checkout = await prepare({ number: 5, pull: { branch: 'fix/it', fromFork: false } });
    expect(checkout.branch).toBe('fix/it');
    const sha = commit(checkout.path, 'more.txt');
    git(checkout.path, 'push');
    expect(git(remote.url, 'rev-parse', 'fix/it')).toBe(sha);
  });

  test('a pull request that cannot be fetched fails', async () => {
    const { checkouts, request } = createWorld();
    const result = await checkouts.prepare(request({ number: 9, pull: { fromFork: true } }));
    expect(result).toEqual({ outcome: 'failed', error: expect.stringContaining('refs/pull/9/head') });
  });

  test('after a rename it stays where it is, follows the new address, and comes back there when deleted', async () => {
    const { home, remote, prepare, git } = createWorld();
    const existing = await prepare();
    const renamed = { repo: 'renamed', slug: 'renamed-1', cloneUrl: join(home, 'renamed.git'), existing };
    renameSync(remote.url, renamed.cloneUrl);
    expect(await prepare(renamed, 'reused')).toEqual(existing);
    expect(git(existing.path, 'remote', 'get-url', 'origin')).toBe(renamed.cloneUrl);
    rmSync(existing.path, { recursive: true });
    expect(await prepare(renamed)).toEqual(existing);
    expect(read(existing.path, 'first.txt')).toBe('first.txt');
  });

  test('another repository that takes the name gets a mirror of its own', async () => {
    const { createRemote, prepare } = createWorld();
    const first = await prepare();
    const second = await prepare({ repoId: '2', cloneUrl: createRemote('second').url });
    expect(second.mirror).not.toBe(first.mirror);
    expect(readdirSync(second.path).sort()).toEqual(['.git', 'second.txt']);
    expect(await prepare({}, 'reused')).toEqual(first);
  });

  test('odd but real names work and stay apart', async () => {
    const { remote, prepare, remove } = createWorld();
    const made = [];
    for (const repo of ['.github', 'x.git', 'x', '-x']) {
      made.push(await prepare({ repo, slug: '-1.lock', host: 'forge.invalid:8443', cloneUrl: `file://${remote.url}` }));
    }
    expect(new Set(made.map(({ mainClone }) => mainClone)).size).toBe(4);
    for (const checkout of made) expect(await remove(checkout)).toMatchObject({ outcome: 'removed' });
  });

  test('setup runs once, in the checkout, also when asked twice at once', async () => {
    const { checkouts, request } = createWorld({ setup: [shell('echo "$THE_LOOP_WORK_ITEM" >> log')] });
    const results = await Promise.all([checkouts.prepare(request()), checkouts.prepare(request())]);
    expect(results.map(({ outcome }) => outcome).sort()).toEqual(['created', 'reused']);
    expect(read(results[0].checkout.path, 'log')).toBe('github:team/app#1');
  });
});

test('twenty checkouts at once all succeed and share their fetches', async () => {
  const { remote, prepare, commands, head } = createWorld();
  await prepare();
  const sha = remote.publish('refs/heads/trunk', 'new.txt');
  const all = await Promise.all(Array.from({ length: 20 }, (_, n) => prepare({ slug: `many-${n}` })));
  expect(all.map(head)).toEqual(Array(20).fill(sha));
  expect(commands.filter(({ argv }) => argv.includes('fetch')).length).toBeLessThanOrEqual(2);
});

test('branches, stashes and config are its own', async () => {
  const { prepare, git } = createWorld();
  const [one, other] = [await prepare(), await prepare({ slug: 'item-2', number: 2 })];
  write(join(one.path, 'first.txt'), 'edited');
  for (const command of ['stash', 'branch side', 'config my.key value']) git(one.path, ...command.split(' '));
  expect(git(other.path, 'stash', 'list')).toBe('');
  expect(git(other.path, 'branch', '--format=%(refname:short)')).toBe('the-loop/issue-2\ntrunk');
  expect(git(other.path, 'config', '--list')).not.toContain('my.key');
});

test('commits have the author that git would choose there, or else ours', async () => {
  const { home, root, prepare, git, commit } = createWorld();
  const authorIn = ({ path }) => {
    write(join(home, '.gitconfig'), '[user]\nuseConfigOnly = true\n');
    return git(path, 'log', '-1', '--format=%an <%ae>', commit(path, 'work.txt'));
  };
  write(join(home, 'at-work'), '[user]\nemail = work@example.invalid\n');
  git(home, 'config', '--global', `includeIf.gitdir:${root}/.path`, join(home, 'at-work'));
  expect(authorIn(await prepare())).toBe('maintainer <work@example.invalid>');
  expect(authorIn(await prepare({ slug: 'item-2' }))).toBe('the-loop <the-loop@localhost>');
});

test('a root behind a symlink gives real paths', async () => {
  const { home, open, request } = createWorld();
  symlinkSync(home, join(home, 'link'));
  const { checkout } = await open({ root: join(home, 'link/root') }).prepare(request());
  expect(checkout.path).toBe(join(home, 'root/.worktrees/forge.invalid/team/app/item-1'));
});

test('an empty repository gives an empty checkout on its branch', async () => {
  const { home, git, prepare, unsavedWork } = createWorld();
  git(home, 'init', '--bare', 'empty.git');
  const cloneUrl = join(home, 'empty.git');
  const checkout = await prepare({ cloneUrl });
  expect(git(checkout.path, 'branch', '--show-current')).toBe(BRANCH);
  expect(await prepare({ cloneUrl, isNewSession: true }, 'reused')).toEqual(checkout);
  expect(await unsavedWork(checkout)).toEqual([]);
});

test.each([
  [shell('seq 500; echo no disk >&2; exit 7'), /^setup command "sh -c seq.*" exited with 7: 493\n.*500\nno disk$/s],
  [shell('sleep 60', 0.2), /^setup command "sh -c sleep 60" timed out after 0.2 s$/],
  [{ command: 'no-such-program', args: [], timeoutSeconds: 9 }, /"no-such-program" exited with 127.*no-such-program/s],
])('a failed setup is named, stops the rest and is tried again: %#', async (command, error) => {
  const { home, open, request } = createWorld();
  const later = shell('touch ~/later');
  expect((await open({ setup: [command, later] }).prepare(request())).error).toMatch(error);
  expect(existsSync(join(home, 'agent-home/later'))).toBe(false);
  expect((await open({ setup: [later] }).prepare(request())).outcome).toBe('created');
  expect(existsSync(join(home, 'agent-home/later'))).toBe(true);
});

test('a branch named the-loop is no obstacle to a push', async () => {
  const { remote, prepare, git, commit } = createWorld();
  remote.publish('refs/heads/the-loop', 'trial.txt');
  const { path, ownBranch } = await prepare();
  const sha = commit(path, 'work.txt');
  git(path, 'push');
  expect([ownBranch, git(remote.url, 'rev-parse', ownBranch)]).toEqual(['the-loop-issue-1', sha]);
});
