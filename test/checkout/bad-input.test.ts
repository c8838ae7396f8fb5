import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assertValidRequest, placeFor, remoteOf, withinLayout } from '../../services/tmux-runner/checkout/request.ts';
import { createWorld, strategies } from './world.ts';

test('a bad name or address is refused before any program runs', async () => {
  const { root, checkouts, request, commands } = createWorld();
  const names = ['..', '.', '', '../x', 'a/b', 'a\0b', '.git', 'a\n'];
  for (const field of ['host', 'owner', 'repo', 'slug']) {
    for (const name of names) expect((await checkouts.prepare(request({ [field]: name }))).error).toContain(field);
  }
  const urls = ['--upload-pack=false', 'ext::false', 'fd::0', '-x:y', 'ssh://-x/y', '/a\0b', 'relative/path'];
  for (const cloneUrl of [...urls, 'https://user:secret@forge.invalid/x']) {
    const { error } = await checkouts.prepare(request({ cloneUrl }));
    expect(error).toContain('clone URL');
    expect(error).not.toContain('secret');
  }
  expect([commands, readdirSync(root)]).toEqual([[], []]);
});

test('any name is refused, or has its place in the layout', () => {
  const { root, request } = createWorld();
  const name = fc.string({ unit: fc.constantFrom(...'aaa1...--/\0:~'), minLength: 1, maxLength: 3 });
  const field = fc.constantFrom('host', 'owner', 'repo', 'slug');
  let accepted = 0;
  const property = fc.property(field, name, fc.constantFrom(...strategies), (key, value, strategy) => {
    const asked = request({ [key]: value });
    try {
      assertValidRequest(asked);
    } catch {
      return;
    }
    accepted++;
    const paths = placeFor(root, strategy, asked);
    expect(withinLayout({ root, configuredRoot: root }, paths.path)).toEqual(paths);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(accepted).toBeGreaterThan(100);
});

test('the protocol picks the address, which is built when the request has none', () => {
  const names = { host: 'forge.invalid:8443', owner: 'team', repo: 'app' };
  expect(remoteOf(names, 'https').url).toBe('https://forge.invalid:8443/team/app.git');
  expect(remoteOf(names, 'ssh').url).toBe('git@forge.invalid:team/app.git');
  for (const sshUrl of ['git@forge.invalid:a/b.git', 'ssh://git@forge.invalid:2222/a/b.git']) {
    expect(remoteOf({ ...names, cloneUrl: '/other', sshUrl }, 'ssh').url).toBe(sshUrl);
  }
});

test('a branch name that git cannot take leaves the pull request detached', async () => {
  const { remote, prepare, head } = createWorld();
  const sha = remote.publish('refs/pull/5/head', 'fix.txt');
  for (const [n, branch] of ['--detach', 'HEAD', '@{-1}', 'a\0b', 'a.lock'].entries()) {
    const checkout = await prepare({ slug: `item-${n}`, number: 5, pull: { branch, fromFork: false } });
    expect([head(checkout), checkout.branch]).toEqual([sha, undefined]);
  }
});

test('nothing is created through a symlink', async () => {
  const { home, root, checkouts, request } = createWorld();
  for (const directory of [root, join(home, 'outside')]) mkdirSync(directory);
  symlinkSync(join(home, 'outside'), join(root, '.worktrees'));
  expect((await checkouts.prepare(request())).error).toContain('is a symlink');
  expect(readdirSync(join(home, 'outside'))).toEqual([]);
});
