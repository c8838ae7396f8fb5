import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { failingStepTail } from '../../libs/platform/github/job-log.ts';
import { eachLogLine } from '../../libs/platform/job-log.ts';

const inPieces = (log: Buffer, size: number) =>
  Readable.from(
    Array.from({ length: Math.ceil(log.length / size) }, (_, at) => log.subarray(at * size, (at + 1) * size)),
  );

test('the tail is the same however many lines are skipped on the way', async () => {
  const marks = ['##[group]Run make', '##[group]Set up', '##[endgroup]', '##[error]no', 'Post job cleanup.'];
  const line = fc.oneof(
    { weight: 8, arbitrary: fc.nat().map((number) => `línea ${number}`) },
    { weight: 3, arbitrary: fc.constantFrom(...marks, '', 'says ##[error]') },
  );
  const sizes = [fc.integer({ min: 2, max: 900 }), fc.integer({ min: 1, max: 5 })];
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 60, size: 'max' }), ...sizes, async (lines, size, count) => {
      const log = Buffer.from(lines.join('\n'));
      const tail = (each: number) => failingStepTail(inPieces(log, each), count, undefined);
      // A single byte has no room for a line to skip.
      expect(await tail(size)).toBe(await tail(1));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('of a long log, only the lines before a mark and before its end are decoded', async () => {
  const filler = Array.from({ length: 1000 }, (_, index) => `${index}\n`).join('');
  const taken = [];
  const log = inPieces(Buffer.from(`first\n${filler}it FAILED\n${filler}`), 65_536);
  await eachLogLine(log, { marks: ['FAILED'], count: 2 }, (line) => taken.push(line));
  expect(taken).toEqual(['first', '998', '999', 'it FAILED', '998', '999']);
});
