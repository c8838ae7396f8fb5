import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lock } from 'proper-lockfile';
import { afterAll, expect, test } from 'vitest';
import { trustInClaudeConfig } from '../../libs/agents/claude/trust.ts';
import { directoriesToTrust } from '../../services/tmux-runner/session/launch.ts';

const dir = realpathSync(mkdtempSync(join(tmpdir(), 'loop-trust-')));
afterAll(() => rmSync(dir, { recursive: true }));
const read = (file: string) => JSON.parse(readFileSync(file, 'utf8'));
const trust = (file: string, path: string) => trustInClaudeConfig(file, [path], path);

test('20 spawns at once all get their key, and nothing else changes', async () => {
  const file = join(dir, 'many.json');
  const before = {
    theme: 'dark',
    projects: { '/0': { allowedTools: ['Read'] }, '/other': { hasTrustDialogAccepted: false } },
    last: 1,
  };
  writeFileSync(file, JSON.stringify(before));
  chmodSync(file, 0o640);
  await Promise.all(Array.from({ length: 20 }, (_, index) => trust(file, `/${index}`)));
  const after = read(file);
  expect(after).toMatchObject(before);
  expect(Object.keys(after)).toEqual(Object.keys(before));
  expect(Object.values(after.projects).filter((project) => project.hasTrustDialogAccepted)).toHaveLength(20);
  expect(statSync(file).mode & 0o777).toBe(0o640);
});

test('a new file is private, and one that is already right is not written', async () => {
  const file = join(dir, 'new.json');
  await trust(file, '/a');
  const { mode, ino } = statSync(file);
  await trust(file, '/a');
  expect([mode & 0o777, statSync(file).ino]).toEqual([0o600, ino]);
});

test.each(['{"projects": {"/a"', '', '[]', '{"projects": 1}'])(
  'the broken file %j is reported and left alone',
  async (text) => {
    const file = join(dir, 'broken.json');
    writeFileSync(file, text);
    await expect(trust(file, '/a')).rejects.toThrow(file);
    expect(readFileSync(file, 'utf8')).toBe(text);
  },
);

test("it waits for Claude Code's lock, keeps what was written under it, and follows a symlink", async () => {
  const [file, target] = [join(dir, 'link.json'), join(dir, 'target.json')];
  writeFileSync(target, '{}');
  symlinkSync(target, file);
  const release = await lock(file, { realpath: false });
  const writing = trust(file, '/a');
  writeFileSync(target, '{"meanwhile":true}');
  await release();
  await writing;
  expect(read(target)).toMatchObject({ meanwhile: true, projects: { '/a': { hasTrustDialogAccepted: true } } });
  expect(lstatSync(file).isSymbolicLink()).toBe(true);
});

test.each([
  ['/srv/work', ['/srv/work']],
  ['/', []],
  ['/srv', []],
  ['/srv/home', []],
  ['/srv/wor', []],
  ['/elsewhere', []],
])('the root %s adds %j', (root, added) => {
  const paths = { cwd: '/srv/work/item', home: '/srv/home' };
  expect(directoriesToTrust({ ...paths, root })).toEqual([paths.cwd, ...added]);
});

test('a directory behind a symlink is trusted under its real path too', () => {
  mkdirSync(join(dir, 'real'));
  symlinkSync(join(dir, 'real'), join(dir, 'alias'));
  expect(directoriesToTrust({ cwd: join(dir, 'alias'), home: '/srv/home' })).toEqual([
    join(dir, 'alias'),
    join(dir, 'real'),
  ]);
});
