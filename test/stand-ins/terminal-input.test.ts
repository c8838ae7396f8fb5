import fc from 'fast-check';
import { expect, test } from 'vitest';
import { terminalInput } from '../support/agent/terminal-input.mjs';

function read(...chunks: (string | Buffer)[]) {
  const submits: unknown[] = [];
  const feed = terminalInput({ onSubmit: (submit: unknown) => submits.push(submit) });
  for (const chunk of chunks) feed(Buffer.from(chunk));
  return submits;
}

const paste = (text: string) => `\x1b[200~${text}\x1b[201~`;

test('a carriage return is a newline inside a paste, and submits outside one', () => {
  expect(read(paste('one\rtwo\r'))).toEqual([]);
  expect(read(paste('one\rtwo'), '\r', 'typex\x7fd\r')).toEqual([
    { text: 'one\ntwo', bracketed: true },
    { text: 'typed', bracketed: false },
  ]);
});

test('an end marker in pasted text ends the paste, as it does for a real agent', () => {
  expect(read(paste('one\x1b[201~\rtwo\r'))).toMatchObject([{ text: 'one' }, { text: 'two', bracketed: false }]);
});

test('where the reads are cut makes no difference', () => {
  const unit = fc.constantFrom('a', '\r', '日', '🙂', '\x1b', '[20', '\x03', '\x7f');
  const texts = fc.array(fc.string({ unit }), { minLength: 1 });
  fc.assert(
    fc.property(texts, fc.integer({ min: 1, max: 9 }), (messages, size) => {
      const bytes = Buffer.from(messages.map((text) => `${paste(text)}\r`).join(''));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      expect(read(...chunks)).toEqual(messages.map((text) => ({ text: text.replaceAll('\r', '\n'), bracketed: true })));
    }),
    { seed: 1 },
  );
});
