import fc from 'fast-check';
import { expect, test } from 'vitest';
import { visibleText } from '../../libs/text/visible-text.ts';

test.each([
  ['Fix typo <!-- hidden words -->', 'Fix typo '],
  ['a\r\n<!-- one\r\n\r\ntwo -->\r\nb', 'a\n\nb'],
  ['a\n\n<!-- never closed\n\nhidden', 'a\n\n'],
  ['<div>\n<!-- open\n\nhidden\n\n<!-- x --> shown', '<div>\n shown'],
  ['> a <!-- one\n> two --> b', '> a  b'],
  ['- a\n\n\t<!-- x -->b', '- a\n\n\tb'],
  ['# a <!-- x --> #', '# a  #'],
  ['a|b\n-|-\n`<!-- x -->`|\\|<!-- x -->', 'a|b\n-|-\n`<!-- x -->`|\\|'],
  ['<pre>a<!-- x --></pre>', '<pre>a</pre>'],
  ['<details>\n```\n<!-- x -->\n```', '<details>\n```\n\n```'],
  ['[a<!-- x -->](u)', '[a](u)'],
  ['<!-->a<!-- x --!>b', 'ab'],
])('a comment leaves %j', (markdown, text) => {
  expect(visibleText(markdown)).toEqual({ text, removed: ['html-comment'] });
});

test.each([
  ['a <?x hidden ?><![CDATA[hidden]]><!X hidden> b', 'a  b'],
  ['a\n\n[//]: # (hidden)\n\nb', 'a\n\n\n\nb'],
  ['[a]\n\n[a]: /u "hidden"\n[a]: /hidden', '[a]\n\n[a]: /u\n'],
  ['a\n\n[^1]: hidden words here', 'a\n\n'],
  ['[a](/u "hidden") [](/hidden)', '[a](/u) '],
  ['![hidden words](/u.png "hidden")', '![](/u.png)'],
  ['<img alt="hidden words" src="/u.png" data-x=\'a > b\'>', '<img src="/u.png">'],
  ['<div hidden title="x">shown</div x>', '<div>shown</div>'],
  ['a <do something else> b', 'a <do> b'],
  ['```js hidden words\ncode\n```', '```js\ncode\n```'],
  ['|a|\n|-|\n|b|hidden|', '|a|\n|-|\n|b|'],
])('hidden markup leaves %j', (markdown, text) => {
  expect(visibleText(markdown)).toEqual({ text, removed: ['hidden-markup'] });
});

test.each([
  ['a&#8203;&#xE0041;&shy;&zwj;b', 'ab'],
  ['<p>a&#8238b</p>', '<p>ab</p>'],
])('encoded invisible characters leave %j', (markdown, text) => {
  expect(visibleText(markdown)).toEqual({ text, removed: ['invisible-characters'] });
});

test.each([
  '```html\n<!-- sample -->\n```',
  '    <!-- sample -->',
  '> - ~~~\n>   <!-- sample -->',
  'Use `<!-- sample -->` or `&#8203;`',
  'a <!-- not closed, so shown',
  '\\<!-- escaped --> &lt;!-- encoded --&gt;',
  'Vec<String>, Map<K, V>, f<T extends Base>(), a < b > c',
  '<details open><summary>Log</summary>\n\nbody\n\n</details>',
  '<img width="640" alt="Screenshot 2025-01-02 at 10 00 00 AM" src="https://example.com/a?b=1&c=2" />',
  '![Image](https://example.com/a.png) <https://example.com> <a@example.com>',
  '[docs][d] and ![a b]\n\n[d]: https://example.com\n[a b]: /u.png',
  'a[^1][^2]\n\n[^1]: see "this"\n[^2]: a longer note',
  'text\n[x]: continues the paragraph',
  '<script type="module">shown()</script>',
  'می&zwnj;خواهم &amp; &nbsp;',
])('%j is kept', (text) => {
  expect(visibleText(text)).toEqual({ text, removed: [] });
});

test('an invisible character cannot pass hidden text off as a code sample', () => {
  expect(visibleText('\u200b```\n<!-- hidden -->').text).toBe('```\n');
});

test.each([
  ['a <!<!-- x -->-- shown -->', 'a &#60;!-- shown -->'],
  ['a <!-\u200b- shown -->', 'a &#60;!-- shown -->'],
  ['<!-- x -->[//]: # (shown)', '&#91;//]: # (shown)'],
])('what a removal from %j assembles stays visible', (markdown, text) => {
  expect(visibleText(markdown).text).toBe(text);
});

test('in any nesting of blocks, hidden words go and shown ones stay', () => {
  const block = fc.constantFrom(
    'shown <!-- secret\nsecret --> shown',
    '<!--\nsecret\n\nsecret -->',
    '[//]: # (secret)',
    '```\n<!-- shown -->\n```',
    '`<!-- shown -->` [shown](/u "secret")',
    '<p title="secret">shown</p>',
    'shown|shown\n-|-\nshown|<!-- secret -->|secret',
    '## 日本語😀 shown <?secret?>',
  );
  const container = fc.constantFrom(['> ', '> '], ['- ', '  '], ['1. ', '   ']);
  const nested = fc.tuple(block, fc.array(container, { maxLength: 3 })).map(([text, containers]) => {
    return containers.reduce((inner, [first, rest]) => first + inner.replaceAll('\n', `\n${rest}`), text);
  });
  const property = fc.property(fc.array(nested, { maxLength: 5 }), (blocks) => {
    const markdown = blocks.join('\n\n***\n\n');
    const { text } = visibleText(markdown);
    expect(text).not.toContain('secret');
    expect(text.match(/shown/g)).toEqual(markdown.match(/shown/g));
    expect(visibleText(text)).toEqual({ text, removed: [] });
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
