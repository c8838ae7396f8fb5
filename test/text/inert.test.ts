import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { inertLine, inertMarkdown, shownExactly } from '../../libs/text/inert.ts';

const markdown = new MarkdownIt({ html: true });
const JOINER = '\u2060';
/** What a reader sees. */
const shown = (source: string) =>
  markdown.utils
    .unescapeAll(
      markdown
        .render(source)
        .replace(/<[^>]*>/g, '')
        .replaceAll('\\', '\\\\'),
    )
    .replaceAll(JOINER, '');

test.each([
  'Done. See `src/tax.ts`, and **run** it:\n\n```sh\nnpm test && echo "<ok>"\n```',
  'Write to dev@example.com about /etc/hosts.\n\n<details><summary>More</summary>\n\n- [x] one\n\n</details>',
])('ordinary Markdown stays as it is, but for blank lines: %s', (text) => {
  expect(inertMarkdown(text).replace(/\n+/g, '\n')).toBe(text.replace(/\n+/g, '\n'));
});

test.each([
  ['@maintainer look', '@maintainer look'],
  ['thanks, &#64;acme/team', 'thanks, @acme/team'],
  ['/approve\n.deploy prod', '/approve\n.deploy prod'],
  ['add `@types/node`', 'add @types/node'],
  ['```java\n@Override\n\n/lgtm\nif (a < b && c)\n```', '@Override\n\n/lgtm\nif (a < b && c)'],
])('%s reads the same, and addresses nobody', (text, read) => {
  const inert = inertMarkdown(text);
  expect(inert).not.toMatch(/@\w|^[/.]\w/m);
  expect(shown(inert).trim()).toBe(read);
});

test('an image becomes a link, a hidden comment goes, and an open fence is closed', () => {
  const inert = inertMarkdown(
    '![a](http://x.test/?secret) <img src="http://x.test"><!-- the-loop:notice:1 -->\n```\nopen',
  );
  const html = markdown.render(`${inert}\n\nOurs.`);
  expect(html).not.toMatch(/<img|the-loop:notice/);
  expect(html).toContain('<p>Ours.</p>');
});

test('what is to be approved shows every character', () => {
  expect(shown(shownExactly('rm \u202ex\x1b[2K ``` @bot\n/merge')).trim()).toBe(
    'rm \\u{202e}x\\u{1b}[2K ``` @bot\n/merge',
  );
  expect(inertLine('/close\r\n@all')).toBe(`${JOINER}/close @${JOINER}all`);
});

test('no mixture of Markdown mentions anyone, begins a line with a command or loads an image', () => {
  const pieces = [
    ...[
      '@bot',
      '&commat;bot',
      '/lgtm',
      '!',
      '[a](http://x.test/i)',
      '![a](http://x.test/i)',
      '<img src=x>',
      '<',
      'img ',
    ],
    ...[
      '`',
      '``',
      '```',
      '~~~',
      '\n',
      '\n\n',
      ' ',
      '    ',
      '- ',
      '> ',
      '\\',
      '<!--',
      '-->',
      '<details>',
      '\u200b',
      '|',
    ],
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(''));
  fc.assert(
    fc.property(texts, (text) => {
      for (const inert of [inertMarkdown(text), shownExactly(text)]) {
        expect(inert).not.toMatch(/(?<![a-z])@bot|^\s*\/lgtm(\s|$)/m);
        expect(markdown.render(inert)).not.toContain('<img');
      }
    }),
    { seed: 16, numRuns: 3000 },
  );
});
