import { z } from 'zod';
import { usageSchema } from './usage.ts';

const dailySchema = z.object({ day: z.string(), usage: usageSchema });
export type DailyUsage = z.infer<typeof dailySchema>;

/** What a work item has used, across its sessions and its critics. */
export const spendingSchema = z.object({
  total: usageSchema,
  latest: dailySchema,
  /** The figures at the last resume over a limit. Limits count from these. */
  allowance: z.object({ perItem: usageSchema, perItemPerDay: dailySchema, perDay: dailySchema }).partial().optional(),
});
