import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NO_USAGE } from '../../libs/domain/usage.ts';
import { usageMetrics } from '../../services/admin/status/metrics.ts';
import { groupUsage, overviewOf } from '../../services/admin/status/usage.ts';

const entry = (day: string, itemId: string, ref: string, usage = {}) => ({
  ...{ day, itemId, ref },
  usage: { ...NO_USAGE, ...usage },
});

test('a renamed work item is one row, and only reported cost is shown', () => {
  const entries = [
    entry('2026-03-01', 'a', 'github:acme/old#1', { inputTokens: 5, costUsd: 0.1 }),
    entry('2026-03-02', 'a', 'github:acme/shop#1', { cacheReadTokens: 7, costUsd: 0.2 }),
    entry('2026-03-02', 'b', 'github:acme/site#2', { outputTokens: 20 }),
  ];
  const rows = (by) => groupUsage(entries, by).map(({ name, tokens, costUsd }) => [name, tokens, costUsd]);
  expect(rows('repository')).toEqual([
    ['acme/site', 20, undefined],
    ['acme/shop', 12, 0.3],
  ]);
  expect(rows('day')).toEqual([
    ['2026-03-02', 27, 0.2],
    ['2026-03-01', 5, 0.1],
  ]);
});

test('metrics have few labels however many work items there are, and lose no token', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(1000), { maxLength: 200, size: 'max' }), (amounts) => {
      const entries = amounts.map((inputTokens, index) =>
        entry('2026-03-01', `${index}`, `github:acme/r${index % 50}#${index}`, { inputTokens }),
      );
      for (const { name, values } of usageMetrics(overviewOf(entries, 30)) as {
        name: string;
        values: { value: number }[];
      }[]) {
        expect(values.length).toBeLessThanOrEqual(name.includes('cost') ? 0 : 31);
        if (name.includes('tokens'))
          expect(values.reduce((sum, { value }) => sum + value, 0)).toBe(amounts.reduce((a, b) => a + b, 0));
      }
    }),
    { seed: 1, numRuns: 30 },
  );
});
