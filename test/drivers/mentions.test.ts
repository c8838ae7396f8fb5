import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { driver } from '../../libs/agents/claude/claude.ts';
import { escapeMentions, MENTIONS } from '../../libs/agents/mentions.ts';
import { AgentFolder } from '../../libs/sandbox/agent-files.ts';

const checkout = mkdtempSync(join(tmpdir(), 'loop-mentions-'));
afterAll(() => rmSync(checkout, { recursive: true }));
for (const folder of ['src', 'types']) mkdirSync(join(checkout, folder));
for (const file of ['src/a', 'a.txt', '.env', 'Makefile', 'pytest', '説明.md']) writeFileSync(join(checkout, file), '');
symlinkSync(tmpdir(), join(checkout, 'link'));

const KINDS = { ...MENTIONS, claude: driver({ args: [], extraArgs: [], fullEnv: {} }).mentions };
const escaped = (text: string, kind: string) => escapeMentions(text, KINDS[kind], [new AgentFolder(checkout)]);

test.each([
  ...['@~/notes.txt', 'see @src/a', '@src/', '```\n@/tmp/x\n```', '@"my notes"', '見て。@a.txt', '@.env', '@Makefile'],
  ...['@a.txt#L1-2', '@a.txt, please', '@./a.txt.', '@../other', '@link/anything', '@説明.md', '`cat @a.txt`'],
])('what would be attached is escaped: %j', (text) => {
  for (const kind of ['paths', 'all', 'claude']) expect(escaped(text, kind)).toBe(text.replace('@', '\\@'));
  expect(escaped(text, 'none')).toBe(text);
});

test.each([
  ...['`npm i @scope/pkg`', 'npm i @types/node', '@pytest.fixture\ndef a():', '  @Override', '@app.route("/a")'],
  ...['thanks @maintainer.', "@maintainer's idea", '@maintainer: look', '@media (min-width: 1px)'],
])('what names no file can be copied exactly, unless all are to be escaped: %j', (text) => {
  for (const kind of ['paths', 'claude']) expect(escaped(text, kind)).toBe(text);
  expect(escaped(text, 'all')).toBe(text.replace('@', '\\@'));
});

test.each(['a@example.com', 'a_@example.com', 'https://example.com/@a/b', '@@ -1 +1 @@', 'meet @ 5', '\\@a.txt'])(
  '%j attaches nothing and stays',
  (text) => expect(['all', 'claude'].map((kind) => escaped(text, kind))).toEqual([text, text]),
);

test('Claude Code reads a mention only at the start of a word, and has two more kinds', () => {
  const stays = "(@a.txt) `@a.txt` from '@/components'";
  expect(escaped(`${stays} @agent-helper @docs:page/1`, 'claude')).toBe(`${stays} \\@agent-helper \\@docs:page/1`);
  expect(escaped('(@a.txt)', 'paths')).toBe('(\\@a.txt)');
});

test('where the folder is unknown, every mention may be a file', () => {
  expect(escapeMentions('@scope/pkg', MENTIONS.paths, undefined)).toBe('\\@scope/pkg');
});

test('only backslashes are added, once, and no attachment is left', () => {
  const texts = fc.string({ unit: fc.constantFrom(...'@@ \n/a."(~', 'src') });
  const property = fc.property(texts, (text) => {
    const all = escaped(text, 'all');
    expect(all.replaceAll('\\@', '@')).toBe(text);
    expect(escaped(all, 'all')).toBe(all);
    expect(all).not.toMatch(/(^|\s)@\S*\w/);
    for (const kind of ['paths', 'claude']) expect(escaped(text, kind)).not.toMatch(/(^|\s)@([/~]|src(\/a)?(\s|$))/);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
