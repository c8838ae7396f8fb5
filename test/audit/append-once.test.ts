import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { appendOnce } from '../../services/audit/append-once.ts';

const dir = mkdtempSync(join(tmpdir(), 'loop-audit-'));
const file = join(dir, 'events.jsonl');
afterAll(() => rmSync(dir, { recursive: true }));

test('wherever a crash cut a write short, repeating it leaves every line there once', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.string({ unit: 'binary' }), { minLength: 2 }), fc.nat(), async (texts, cut) => {
      const [earlier, ...lines] = texts.map((text, id) => JSON.stringify({ text, id }));
      const whole = Buffer.from(lines.map((line) => `${line}\n`).join(''));
      writeFileSync(file, Buffer.concat([Buffer.from(`${earlier}\n`), whole.subarray(0, cut % (whole.length + 1))]));
      await appendOnce(file, lines);
      expect(readFileSync(file, 'utf8')).toBe(`${earlier}\n${whole}`);
    }),
    { seed: 1 },
  );
});

test("someone else's unfinished line is kept, and does not spoil ours", async () => {
  writeFileSync(file, 'half a li');
  await appendOnce(file, ['{"id":1}']);
  expect(readFileSync(file, 'utf8')).toBe('half a li\n{"id":1}\n');
});
