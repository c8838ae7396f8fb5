import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { HAS_LFS } from '../support/git.ts';
import { createWorld, read, strategies, write } from './world.ts';

function withSubmodule() {
  const world = createWorld();
  const { home, git, remote, createRemote } = world;
  git(home, 'config', '--global', 'protocol.file.allow', 'always');
  const author = join(home, 'first-author');
  const library = createRemote('library');
  git(author, 'submodule', 'add', '../library.git', 'vendor/library');
  remote.publish('refs/heads/trunk', 'app.txt');
  return { ...world, author, library };
}

test('submodules are filled, at the commits that a pull request names', async () => {
  const { prepare, git, author, library, remote, unsavedWork } = withSubmodule();
  const checkout = await prepare();
  expect([read(checkout.path, 'vendor/library/library.txt'), await unsavedWork(checkout)]).toEqual(['library.txt', []]);

  library.publish('refs/heads/trunk', 'newer.txt');
  git(join(author, 'vendor/library'), 'pull');
  git(author, 'add', 'vendor/library');
  remote.publish('refs/pull/2/head', 'bump.txt');
  const { path } = await prepare({ slug: 'item-2', number: 2, pull: { fromFork: true } });
  expect([read(path, 'vendor/library/newer.txt'), git(path, 'status', '--porcelain')]).toEqual(['newer.txt', '']);
});

test('a submodule that only a pull request names is not fetched, and one that is away is told', async () => {
  const { checkouts, request, git, author, library, remote, createRemote } = withSubmodule();
  const { url } = createRemote('private');
  git(author, 'submodule', 'add', url, 'added');
  git(author, 'config', '--file', '.gitmodules', 'submodule.vendor/library.url', url);
  git(author, 'add', '.gitmodules');
  remote.publish('refs/pull/2/head', 'fork.txt');
  const { checkout } = await checkouts.prepare(request({ slug: 'item-2', number: 2, pull: { fromFork: true } }));
  expect([checkout.gaps, readdirSync(join(checkout.path, 'added'))]).toEqual([['submodules'], []]);
  expect(read(checkout.path, 'vendor/library/library.txt')).toBe('library.txt');

  rmSync(library.url, { recursive: true });
  const { problems } = await checkouts.prepare(request());
  expect(problems).toEqual([{ gap: 'submodules', error: expect.stringContaining('library.git') }]);
});

test.runIf(HAS_LFS).each(strategies)('the LFS files of a %s are filled, or that is told', async (strategy) => {
  const { home, git, commit, remote, prepare, checkouts, request, unsavedWork } = createWorld({ strategy });
  const author = join(home, 'first-author');
  const cloneUrl = `file://${remote.url}`;
  git(author, 'lfs', 'install', '--local');
  commit(author, '.gitattributes', '*.bin filter=lfs -text');
  commit(author, 'model.bin', 'large');
  git(author, 'push', cloneUrl, 'trunk');
  const checkout = await prepare({ cloneUrl });
  expect([read(checkout.path, 'model.bin'), await unsavedWork(checkout)]).toEqual(['large', []]);

  write(join(author, 'lost.bin'), 'never uploaded');
  git(author, 'add', 'lost.bin');
  git(author, 'commit', '-m', 'Lose a file');
  git(author, 'push', '--no-verify', cloneUrl, 'trunk');
  const second = (await checkouts.prepare(request({ cloneUrl, slug: 'item-2' }))).checkout;
  expect([second.gaps, existsSync(join(second.path, 'first.txt'))]).toEqual([['large-files'], true]);
});
