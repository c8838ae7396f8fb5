import { z } from 'zod';
import { usageSchema } from '../domain/usage.ts';

export const usageQuerySchema = z.object({
  by: z.enum(['item', 'repository', 'day', 'starter']).default('item'),
  days: z.coerce.number().int().min(1).max(3660).default(30).describe('UTC days, today included.'),
  ref: z.string().optional().describe('Only this work item.'),
});
export type UsageQuery = z.infer<typeof usageQuerySchema>;

const figuresSchema = usageSchema.extend({ tokens: z.number().describe('Of every kind.') });
export type UsageFigures = z.infer<typeof figuresSchema>;

const outcomesSchema = z.object({
  started: z.number().describe('Sessions.'),
  opened: z.number().describe('Pull requests that were linked to a session after its start.'),
  merged: z.number(),
  secondsToFirstPull: z.number().nullable().describe('The mean, from the start.'),
  costPerMergeUsd: z.number().nullable().describe("All of the period's reported cost, over its merges."),
});
export type Outcomes = z.infer<typeof outcomesSchema>;

const rowsSchema = z.array(figuresSchema.extend({ name: z.string() }));
export type UsageRows = z.infer<typeof rowsSchema>;

/** Days come newest first, other rows with the most tokens first. `costUsd` is absent where none was reported. */
export const usageReportSchema = z.object({
  by: usageQuerySchema.shape.by.unwrap(),
  days: z.number(),
  rows: rowsSchema,
  total: figuresSchema,
  outcomes: outcomesSchema,
});
export type UsageReport = z.infer<typeof usageReportSchema>;

/** Every grouping at once. Beyond the largest 30 of a group, the rest are summed as `other`; days are all there. */
export const usageOverviewSchema = usageReportSchema
  .omit({ by: true, rows: true })
  .extend({ groups: z.record(usageReportSchema.shape.by, rowsSchema) });
export type UsageOverview = z.infer<typeof usageOverviewSchema>;
