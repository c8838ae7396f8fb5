import { chmodSync, existsSync, mkdirSync, readdirSync, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { discard, recover } from '../../services/tmux-runner/checkout/set-aside.ts';
import { createWorld, read, shell, strategies, write } from './world.ts';

const DAY = 86_400_000;

test.each(strategies)('a %s that only looks clean comes back whole', async (strategy) => {
  const world = createWorld({ strategy, setup: [shell('echo once more >> ~/set-up')] });
  const { home, prepare, remove, git, commit, setAside, workspace } = world;
  const checkout = await prepare();
  const { path } = checkout;
  const left = commit(path, 'left.txt');
  git(path, 'reset', '--hard', 'HEAD~');
  write(join(path, '.git/info/exclude'), '.env');
  write(join(path, '.env'), 'by hand');
  git(path, 'update-index', '--assume-unchanged', 'first.txt');
  write(join(path, 'first.txt'), 'hidden edit');

  const removal = await remove(checkout);
  const [entry] = await setAside();
  expect(removal).toEqual({ outcome: 'removed', setAsideAs: entry.id, unsaved: [] });
  expect([existsSync(path), entry.ref, entry.path]).toEqual([false, 'github:team/app#1', path]);
  expect(await recover(workspace, entry, home)).toBe('occupied');
  expect(await recover(workspace, entry, path)).toBe('recovered');
  await prepare();
  expect([read(path, '.env'), read(path, 'first.txt')]).toEqual(['by hand', 'hidden edit']);
  expect(git(path, 'show', `${left}:left.txt`)).toBe('left.txt');
  expect([await setAside(), read(home, 'agent-home/set-up')]).toEqual([[], 'once more\nonce more']);
});

test('it goes after its days or to make room, the oldest first, unless it holds unsaved work', async () => {
  const { root, prepare, remove, open, checkouts, setAside, workspace } = createWorld();
  const ids = [];
  for (const slug of ['unsaved', 'old', 'newer', 'newest']) {
    const checkout = await prepare({ slug });
    if (slug === 'unsaved') write(join(checkout.path, 'notes.txt'), 'mine');
    ids.push((await remove(checkout, true)).setAsideAs);
  }
  const gone = async (from, now) => (await from.tidy(now)).map(({ id, reason }) => [id, reason]);
  expect(await gone(checkouts, Date.now() + 13 * DAY)).toEqual([]);

  const { blocks, bsize } = statfsSync(root);
  const total = (await setAside()).reduce((sum, { bytes }) => sum + bytes, 0);
  const tight = open({ setAsideDiskPercent: (90 * total) / (blocks * bsize) });
  expect(await gone(tight, Date.now())).toEqual([]);
  expect(await gone(tight, Date.now() + DAY)).toEqual([[ids[1], 'space']]);
  expect(await gone(checkouts, Date.now() + 14 * DAY)).toEqual(ids.slice(2).map((id) => [id, 'age']));
  expect(await gone(open({ setAsideDiskPercent: 0 }), Date.now() + 9999 * DAY)).toEqual([]);

  const [kept] = await setAside();
  expect([kept.unsaved, read(kept.folder, 'notes.txt')]).toEqual([['1 untracked file: notes.txt'], 'mine']);
  write(join(kept.folder, '../about.json'), '{');
  expect(await gone(checkouts, Date.now() + 9999 * DAY)).toEqual([]);
  await discard(workspace, kept);
  expect(readdirSync(join(root, '.set-aside'))).toEqual([]);
});

test("no other user can enter any of it, also in a shared root and after an earlier release's", async () => {
  const { root, prepare, remove, open, request, checkouts } = createWorld();
  mkdirSync(root, { mode: 0o755 });
  await remove(await prepare());
  await open({ strategy: 'clone' }).prepare(request());
  const openToOthers = () => readdirSync(root).filter((name) => statSync(join(root, name)).mode & 0o077);
  expect(readdirSync(root)).toEqual(expect.arrayContaining(['.mirrors', '.set-aside', '.work-items', '.worktrees']));
  expect(openToOthers()).toEqual([]);

  for (const name of ['forge.invalid', 'not-ours']) mkdirSync(join(root, name));
  for (const name of readdirSync(root)) chmodSync(join(root, name), 0o755);
  await checkouts.tidy(Date.now());
  expect(openToOthers()).toEqual(['not-ours']);
});
