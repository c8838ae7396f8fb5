import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { localMachine } from '../../libs/machine/machine.ts';
import { maskSecrets } from '../../libs/text/mask-secrets.ts';
import { diffAgainst } from '../../services/tmux-runner/inspections/diff.ts';

function checkout() {
  const root = mkdtempSync(join(tmpdir(), 'loop-diff-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: root };
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.invalid', ...args], {
      cwd: root,
      env,
      stdio: 'pipe',
    });
  const write = (name: string, text: string) => writeFileSync(join(root, name), text);
  git('init');
  write('.gitignore', '.env\n');
  write('cart.ts', 'one\n');
  git('add', '.');
  git('commit', '-m', 'Base');
  git('update-ref', 'refs/remotes/origin/trunk', 'HEAD');
  const diff = (cursor = {}, base = 'trunk') =>
    diffAgainst(base, { machine: localMachine(env), root, binary: 'git' }, cursor, (text) => maskSecrets(text, []));
  async function allPages(path: string) {
    const pages = [await diff({ path })];
    while (pages.at(-1).next !== null) pages.push(await diff({ path, from: pages.at(-1).next }));
    return pages.map(({ patch }) => patch);
  }
  return { root, git, write, diff, allPages };
}

test('commits, edits and new files show together, and looking changes nothing', async () => {
  const { root, git, write, diff } = checkout();
  expect(await diff()).toEqual({ base: 'trunk', files: [], hasMoreFiles: false, patch: '', next: null });
  write('committed.ts', 'two\n');
  git('add', '.');
  git('commit', '-m', 'Work');
  write('cart.ts', 'three\n');
  for (const name of ['.env', '*', 'new "é".ts']) write(name, `in ${name}\n`);
  write('logo.png', '\0');
  symlinkSync('.env', join(root, 'link'));
  const stored = () => [readFileSync(join(root, '.git/index')), git('count-objects')];
  const before = stored();

  const { files, patch } = await diff();
  expect(files.map(({ path, added }) => `${path} ${added}`)).toEqual([
    '* 1',
    'cart.ts 1',
    'committed.ts 1',
    'link 1',
    'logo.png null',
    'new "é".ts 1',
  ]);
  expect(patch).toMatch(/^-one\n\+three$[\s\S]*^\+two$/m);
  expect(patch).not.toContain('in .env');
  expect((await diff({ path: '*' })).files).toMatchObject([{ path: '*' }]);
  expect(stored()).toEqual(before);
  await expect(diff({}, 'gone')).rejects.toThrow(/against origin\/gone/);
  await expect(diff({ path: '../outside' })).rejects.toThrow(/outside repository/);
});

test('a large diff comes in pages that lose no line, and a key across two of them is masked in both', async () => {
  const { write, allPages } = checkout();
  for (const [name, count, width] of [
    ['short', 4000, 10],
    ['wide', 1300, 1000],
  ] as const) {
    const lines = Array.from({ length: count }, (_, at) => `${at} ${'x'.repeat(width)}`);
    write(name, `${lines.join('\n')}\n`);
    const pages = await allPages(name);
    expect(pages).toHaveLength(3);
    expect(pages.join('\n').split('\n').slice(6)).toEqual(lines.map((line) => `+${line}`));
  }
  write(
    'key',
    `${'.\n'.repeat(1480)}-----BEGIN RSA PRIVATE KEY-----\n${'KEYBODY\n'.repeat(30)}-----END RSA PRIVATE KEY-----\n${'y'.repeat(3_000_000)}\n`,
  );
  const pages = await allPages('key');
  expect(pages.join('')).not.toContain('KEYBODY');
  expect(pages[1]).toMatch(/y{1900,2000}…$/);
});
