import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { rotatedNumbers } from '../../libs/event-log/log-files.ts';
import { tailEvents } from '../../libs/event-log/read-events.ts';
import { appendOnce } from '../../services/audit/append-once.ts';

const dir = mkdtempSync(join(tmpdir(), 'loop-audit-'));
const file = join(dir, 'events.jsonl');
const roomy = { maxBytes: 1e9, keepFiles: 1 };
afterAll(() => rmSync(dir, { recursive: true }));

test('wherever a crash cut a write short, repeating it leaves every line there once', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.string({ unit: 'binary' }), { minLength: 2 }), fc.nat(), async (texts, cut) => {
      const [earlier, ...lines] = texts.map((text, id) => JSON.stringify({ text, id }));
      const whole = Buffer.from(lines.map((line) => `${line}\n`).join(''));
      writeFileSync(file, Buffer.concat([Buffer.from(`${earlier}\n`), whole.subarray(0, cut % (whole.length + 1))]));
      await appendOnce(file, lines, roomy);
      expect(readFileSync(file, 'utf8')).toBe(`${earlier}\n${whole}`);
    }),
    { seed: 1 },
  );
});

test("someone else's unfinished line is kept, and does not spoil ours", async () => {
  writeFileSync(file, 'half a li');
  await appendOnce(file, ['{"id":1}'], roomy);
  expect(readFileSync(file, 'utf8')).toBe('half a li\n{"id":1}\n');
});

const lines = Array.from({ length: 20 }, (_, id) =>
  JSON.stringify({ ts: '', source: 's', event: 'e', level: 'info', id }),
);

test('a follower sees each line once across rotations, whichever acks a crash loses', async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 600 }), fc.array(fc.boolean()), async (maxBytes, crashes) => {
      const path = join(mkdtempSync(join(dir, 'log-')), 'events.jsonl');
      const seen = [];
      let { cursor } = await tailEvents(path, { limit: 0 });
      for (let acked = 0, round = 0; acked < lines.length; round++) {
        const count = await appendOnce(path, lines.slice(acked, acked + 5), { maxBytes, keepFiles: 99 });
        if (!crashes[round]) acked += count;
        const tail = await tailEvents(path, { limit: 0 }, cursor);
        cursor = tail.cursor;
        seen.push(...tail.events.map(({ id }) => id));
      }
      expect(seen).toEqual([...lines.keys()]);
      expect((await tailEvents(path, { limit: 0 })).events).toHaveLength(lines.length);
    }),
    { seed: 1, numRuns: 15 },
  );
});

test('only the newest rotated files are kept', async () => {
  const path = join(dir, 'bounded.jsonl');
  for (const line of lines.slice(0, 6)) await appendOnce(path, [line], { maxBytes: 1, keepFiles: 2 });
  expect(rotatedNumbers(path)).toEqual([4, 5]);
});
