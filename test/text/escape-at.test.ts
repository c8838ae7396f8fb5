import fc from 'fast-check';
import { expect, test } from 'vitest';
import { escapeAt } from '../../libs/text/escape.ts';

test.each(['@~/notes.txt', 'see @src/a', '(@a.txt)', '```\n@/tmp/x\n```', '@"my notes"', '見て。@a.md', '@.env'])(
  'a path is escaped: %j',
  (text) => {
    expect(escapeAt(text, 'paths')).toBe(text.replace('@', '\\@'));
    expect(escapeAt(text, 'all')).toBe(text.replace('@', '\\@'));
    expect(escapeAt(text, 'none')).toBe(text);
  },
);

test.each(['@maintainer', 'thanks @maintainer.', "@maintainer's idea", '"@maintainer"'])(
  'a mention is escaped only when all are: %j',
  (text) => {
    expect(escapeAt(text, 'paths')).toBe(text);
    expect(escapeAt(text, 'all')).toBe(text.replace('@', '\\@'));
  },
);

test.each(['a@example.com', 'a_@example.com', 'https://example.com/@a/b', '@@ -1 +1 @@', 'meet @ 5', '\\@a/b'])(
  '%j attaches nothing and stays',
  (text) => expect(escapeAt(text, 'all')).toBe(text),
);

test('only backslashes are added, once, and no attachment is left', () => {
  const texts = fc.string({ unit: fc.constantFrom(...'@@ \n/a."(~') });
  const property = fc.property(texts, (text) => {
    const escaped = escapeAt(text, 'all');
    expect(escaped.replaceAll('\\@', '@')).toBe(text);
    expect(escapeAt(escaped, 'all')).toBe(escaped);
    expect(escaped).not.toMatch(/(^|\s)@\S*\w/);
    expect(escapeAt(text, 'paths')).not.toMatch(/(^|\s)@\S*\//);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
