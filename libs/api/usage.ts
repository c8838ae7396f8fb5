import { z } from 'zod';
import { usageSchema } from '../domain/usage.ts';

export const usageQuerySchema = z.object({
  by: z.enum(['item', 'repository', 'day']).default('item'),
  days: z.coerce.number().int().min(1).max(3660).default(30).describe('UTC days, today included.'),
  ref: z.string().optional().describe('Only this work item.'),
});
export type UsageQuery = z.infer<typeof usageQuerySchema>;

const figuresSchema = usageSchema.extend({ tokens: z.number().describe('Of every kind.') });
export type UsageFigures = z.infer<typeof figuresSchema>;

/** Days come newest first, other rows with the most tokens first. `costUsd` is absent where none was reported. */
export const usageReportSchema = z.object({
  by: usageQuerySchema.shape.by.unwrap(),
  days: z.number(),
  rows: z.array(figuresSchema.extend({ name: z.string() })),
  total: figuresSchema,
});
export type UsageReport = z.infer<typeof usageReportSchema>;
