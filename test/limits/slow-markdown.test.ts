import fc from 'fast-check';
import { expect, test } from 'vitest';
import { escapeMentions, MENTIONS } from '../../libs/agents/mentions.ts';
import { frame } from '../../libs/text/marker.ts';
import { readComment } from '../../libs/text/read-comment.ts';

const OPENINGS = ['', '<a ', '<img alt="', '[a](', 'the-loop', '`', '@', '~', '<div>\n'];
const PIECES = [...'<>[]`~*_ \n\t"=@a.|\\\u200d\u200b', '<a ', '<!--', '](', '![', ']:', '&#', '\x1b[', 'the-loop '];

// Work that grows with the square of the length would take seconds for each case, and run into the test's timeout.
test('the longest comment, made of any repeated markup, is read to its end and gives no command', () => {
  const unit = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 3 }).map((parts) => parts.join(''));
  const property = fc.property(fc.constantFrom(...OPENINGS), unit, (opening, repeated) => {
    const body = `First words\n\n${opening}${repeated.repeat(65_000 / repeated.length)} x the-loop stop <b>`;
    const { text, commands } = readComment(body, { stop: 'the-loop stop' });
    expect(commands).toEqual([]);
    expect(frame('ref', 'id', 'message', escapeMentions(text, MENTIONS.paths, []))).toContain('First words');
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});
