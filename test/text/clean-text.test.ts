import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cleanText } from '../../libs/text/clean-text.ts';

const tags = (text) => String.fromCodePoint(...[...text].map((c) => 0xe0000 + c.charCodeAt(0)));

test.each([
  ['a\r\nb\rc\u2028d\u2029e', 'a\nb\nc\nd\ne'],
  ['a\ud83d b\udc00', 'a\ufffd b\ufffd'],
])('%j is mended without a removal', (raw, text) => {
  expect(cleanText(raw)).toEqual({ text, removed: [] });
});

test.each([
  ['a\x1b[201~\rb', 'a\nb'],
  ['\x1b[1;31m\x1b[Kred\x1b[m\x1b(B', 'red'],
  ['\x1b]8;;https://example.com\x07link\x1b]8;;\x1b\\', 'link'],
  ['a\0\x03\x7f\x85\x9b201~b', 'ab'],
  ['\x1bhello \x1b[Hello \x1b[ there', 'hello [Hello [ there'],
  ['\x1b]0;never ended\nnext\x07', ']0;never ended\nnext'],
])('control characters leave %j', (raw, text) => {
  expect(cleanText(raw)).toEqual({ text, removed: ['control-characters'] });
});

test.each([
  ['\ufeffa\u200b\u202e\u2066\u00ad\u200e\u3164b', 'ab'],
  [`a${tags('hidden')}`, 'a'],
  [`🏴${tags('hidden')}\u{e007f}`, '🏴'],
  ['😀\u{e0151}\u{e0152}\ufe01', '😀'],
  ['❤\ufe0f\ufe0f\ufe0e', '❤\ufe0f'],
  ['a\u200db\u200cc1\ufe0f', 'abc1'],
  ['می\u200c\u200d\u200cخ', 'می\u200cخ'],
])('invisible characters leave %j', (raw, text) => {
  expect(cleanText(raw)).toEqual({ text, removed: ['invisible-characters'] });
});

test.each([
  'tab\tand\nline\u00a0',
  '👨‍👩‍👧‍👦 👩🏽‍💻 ❤️‍🔥 🏳️‍🌈 🏳️‍⚧️ 🙂‍↔️ 1️⃣ #️⃣ ©️ 🇯🇵',
  `🏴${tags('gbsct')}\u{e007f}`,
  'می\u200cخواهم',
  'क्\u200dष ශ්\u200dරී',
  '葛\u{e0100}飾',
])('%j is kept', (text) => {
  expect(cleanText(text)).toEqual({ text, removed: [] });
});

test('the result has no control character and is already clean', () => {
  const tricky = fc.constantFrom(...'\x1b[]0;m\x07\r\n\u200d\u200c\ufe0f\u20e3\u202e😀❤ی', '\ud83d', '\udc00');
  const property = fc.property(fc.string({ unit: fc.oneof(tricky, fc.string({ unit: 'binary' })) }), (raw) => {
    const { text } = cleanText(raw);
    expect(text).not.toMatch(/[^\P{Cc}\t\n]|\p{Cs}|\p{Bidi_Control}/u);
    expect(cleanText(text)).toEqual({ text, removed: [] });
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
