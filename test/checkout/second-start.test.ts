import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { BRANCH, createWorld, read, write } from './world.ts';

const pull = { branch: 'fix', fromFork: false };

test("a pull request's kept checkout goes to the branch's new head, and drops no work", async () => {
  const { remote, prepare, checkouts, request, git, commit, head } = createWorld();
  remote.publish('refs/heads/fix', 'fix.txt');
  const existing = await prepare({ pull });
  const { path } = existing;
  const again = () => checkouts.prepare(request({ pull, existing, isNewSession: true }));

  write(join(path, 'first.txt'), 'edited');
  const rewritten = remote.publish('refs/heads/fix', 'rewritten.txt');
  await prepare({ pull, existing }, 'reused');
  expect(head(existing), 'a resumed conversation keeps its files').not.toBe(rewritten);
  expect((await again()).problems).toEqual([]);
  expect([head(existing), read(path, 'first.txt')]).toEqual([rewritten, 'edited']);

  const unpushed = commit(path, 'unpushed.txt');
  expect([(await again()).problems, head(existing)]).toEqual([[], unpushed]);

  write(join(path, 'moved.txt'), 'in the way');
  const moved = remote.publish('refs/heads/fix', 'moved.txt');
  const { checkout } = await again();
  expect([checkout.branch, checkout.gaps, head(existing)]).toEqual(['fix', ['work-moved'], moved]);
  expect(git(path, 'rev-parse', `unpushed-${unpushed.slice(0, 7)}`)).toBe(unpushed);
  expect(git(path, 'show', 'stash^3:moved.txt')).toBe('in the way');
  const next = commit(path, 'next.txt');
  git(path, 'push');
  expect(git(remote.url, 'rev-parse', 'fix')).toBe(next);

  await again();
  git(remote.url, 'update-ref', 'refs/heads/fix', moved);
  expect([(await again()).problems, head(existing)], 'a withdrawn commit stays out').toEqual([[], moved]);
});

test("a new checkout of a pull request is at its branch's head, although the pull request's ref lags", async () => {
  const { remote, prepare, remove, head } = createWorld();
  remote.publish('refs/pull/1/head', 'fix.txt');
  remote.publish('refs/heads/fix', 'fix.txt');
  await remove(await prepare({ pull }));
  const moved = remote.publish('refs/heads/fix', 'moved.txt');
  const checkout = await prepare({ pull });
  expect([checkout.branch, head(checkout)]).toEqual(['fix', moved]);
});

test("a fork's kept checkout follows the pull request, and an untouched issue's the default branch", async () => {
  const { remote, prepare, head } = createWorld();
  for (const [ref, asked] of [
    ['refs/pull/2/head', { slug: 'item-2', number: 2, pull: { fromFork: true } }],
    ['refs/heads/trunk', {}],
  ]) {
    remote.publish(ref, 'before.txt');
    const existing = await prepare(asked);
    const sha = remote.publish(ref, 'after.txt');
    expect(head(await prepare({ ...asked, existing, isNewSession: true }, 'reused'))).toBe(sha);
  }
});

test('an issue goes on from the branch that it has pushed, until that is merged', async () => {
  const { remote, prepare, remove, git, commit, head } = createWorld();
  const first = await prepare();
  const pushed = commit(first.path, 'work.txt');
  git(first.path, 'push');
  await remove(first);
  const second = await prepare();
  expect([second.branch, head(second)]).toEqual([BRANCH, pushed]);
  expect(git(second.path, 'rev-parse', '--abbrev-ref', '@{upstream}')).toBe(`origin/${BRANCH}`);

  const later = commit(second.path, 'later.txt');
  git(second.path, 'push', 'origin', 'HEAD:trunk');
  await remove(second);
  expect([head(await prepare()), git(remote.url, 'rev-parse', BRANCH)]).toEqual([later, pushed]);
});

test.each([[false, 'chosen'], ...(CAN_CONFINE ? [[true, BRANCH]] : [])])(
  'confined %s: after an agent has gone to another branch, its next one is on %s',
  async (isConfined, expected) => {
    const { prepare, remove, git, commit } = createWorld({ isConfined });
    const existing = await prepare();
    git(existing.path, 'checkout', '-b', 'chosen');
    commit(existing.path, 'work.txt');
    git(existing.path, 'push');
    expect((await prepare({ existing }, 'reused')).ownBranch).toBe(expected);
    await remove(existing);
    expect(await prepare()).toMatchObject({ branch: expected, ownBranch: expected });
  },
);
