import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseMarkdown } from '../../libs/text/parse-markdown.ts';
import { readComment } from '../../libs/text/read-comment.ts';
import { visibleText } from '../../libs/text/visible-text.ts';

const KEYWORDS = { start: 'the-loop start', stop: 'the-loop stop' };
const read = (markdown) => readComment(markdown, KEYWORDS);

test.each([
  'the-loop start',
  '  The-Loop START.\r\n',
  'the-loop\u00a0\t\u3000start',
  'the-loop&nbsp;start',
  '\ufeffthe-loop \u200bstart',
  '**the-loop start**',
  '_the-loop_ <b>start</b>!',
  'the-loop start\nthe-loop start',
  '<!-- template -->\nthe-loop start <!-- the-loop stop -->',
  'the-loop start\n---',
])('%j is a command and nothing else', (markdown) => {
  expect(read(markdown)).toMatchObject({ commands: ['start'], mentioned: [], hasOtherText: false });
});

test.each([
  'the-loop start please',
  'the-loop start: use the cache',
  'Looks right.\nthe-loop start',
  'Looks right.<br>the-loop start',
  '> the-loop stop\n\nthe-loop start',
  '<blockquote>a</blockquote>\n\nthe-loop start',
  '<img src="/u.png">\nthe-loop start',
  '- one\n- two\nthe-loop start',
  'the-loop start\n```\nlog\n```',
  'the-loop start `the-loop stop`',
  'the-loop start 🚀',
  `${'>'.repeat(80)} divider\n\nthe-loop start`,
])('%j is a command with more to say', (markdown) => {
  expect(read(markdown)).toMatchObject({ commands: ['start'], mentioned: [], hasOtherText: true });
});

test.each([
  '> the-loop stop',
  '> quoted\nthe-loop stop',
  '```\nthe-loop stop\n```',
  '    the-loop stop',
  'Type `the-loop stop` to end it',
  '`a\nthe-loop stop`',
  '<!--\nthe-loop stop\n-->',
  '<div>\n<!--\n\nthe-loop stop',
  '[//]: # (\nthe-loop stop\n)',
  '[^1]: an uncited note\nthe-loop stop',
  '<blockquote>\n\nthe-loop stop\n\n</blockquote>',
  '<pre>\nthe-loop stop\n</pre>',
  '<code>the-loop stop</code>',
  '~~the-loop stop~~',
  '~no\nthe-loop stop~',
  '<del>the-loop stop</del>',
  'the-loop stops',
  'the-loop stop-x',
  'the-loop stop:x',
  'the-loop stop<!-- -->s',
  'the-loop stop\u200bs',
  'the-loop\nstop',
])('%j neither commands nor mentions', (markdown) => {
  expect(read(markdown)).toMatchObject({ commands: [], mentioned: [] });
});

test.each([
  'Please do not run the-loop stop yet.',
  '`the-loop stop`',
  '- the-loop stop',
  '1. Type:\n\n   the-loop stop',
  '# the-loop stop',
  'a|b\n-|-\nthe-loop stop|ends it',
  '[the-loop stop](/u)',
  '`x` the-loop stop',
  '<details>\n\nthe-loop stop\n\n</details>',
  'the-loop <!-- x -->stop',
  'the-lo\u200bop stop',
])('%j only mentions', (markdown) => {
  expect(read(markdown)).toMatchObject({ commands: [], mentioned: ['stop'] });
});

test.each(['the-loop stop the-loop start', 'the-loop stop and then the-loop start', 'the-loop stop\nthe-loop start'])(
  '%j holds two commands, in order',
  (markdown) => expect(read(markdown).commands).toEqual(['stop', 'start']),
);

test.each([
  ['/go', ['go']],
  ['/go  far', ['far']],
  ['/gone', []],
  ['the-loop:start-execution', ['old']],
  ['anything', []],
])('configured keywords read %j as %j', (markdown, commands) => {
  const keywords = { off: '', go: '/go', far: '/go far', old: 'the-loop:start-execution' };
  expect(readComment(markdown, keywords).commands).toEqual(commands);
});

test('skipping the parse never changes a reading', () => {
  const plain = [...'*_~`\\>#-[]()!&; \n\n\t\u200b\0a', '```', '~~~', 'the-loop ', 'st', 'art', 'the-loop stop'];
  const unit = fc.constantFrom(...plain, '<!--', '-->', '<a b>', ']: ', '[^');
  const property = fc.property(fc.string({ unit, maxLength: 14 }), (body) => {
    const reading = read(`.\n\n${body}`);
    // A pipe says nothing and forces the parse.
    const parsed = read(`|\n\n${body}`);
    expect({ ...parsed, text: `.${parsed.text.slice(1)}` }).toEqual(reading);
    expect(reading).toMatchObject(visibleText(`.\n\n${body}`));
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

const fill = (unit, length = 65_000) => unit.repeat(Math.floor(length / unit.length));

test.each(['12:00 [INFO] a_b * <main> & at x.y(z:1)\n', '日本語です。👩🏽‍💻\n', '- item\n', '|a|b|\n|-|-|\n|1|2|\n\n'])(
  'a full-length comment of %j is read exactly',
  (unit) => {
    const body = `${fill(unit)}\n\n\`<!-- sample -->\`\n\nthe-loop start `;
    expect(read(`${body}<!-- x -->`)).toMatchObject({ text: body, commands: ['start'] });
  },
);

test.each(['>', '[', '![', '*a_ ', '- ', '` ``', '[a](', '> # a\nb\n'])('a flood of %j loses nothing', (unit) => {
  const body = `${fill(unit)}\n\nshown `;
  expect(read(`${body}<!-- hidden -->`).text).toBe(body);
});

test.each([`${fill('> ', 200)}[`, fill('> # a\nb\n')])('too complex a comment commands nothing (%#)', (flood) => {
  const markdown = `${flood}\n\nthe-loop start <!-- a --><b c="d">[e](/u "f")&#8203;\n\n[//]: # (g)\n<!-- h`;
  expect(parseMarkdown(markdown)).toBe('too-complex');
  expect(read(markdown)).toMatchObject({ text: `${flood}\n\nthe-loop start <b>[e](/u)\n\n\n`, commands: [] });
});
