import { z } from 'zod';

const count = z.number().min(0).default(0);

/** `inputTokens` leaves out those read from or written to a cache. A cost is only ever what a harness reported. */
export const usageSchema = z.object({
  inputTokens: count,
  outputTokens: count,
  cacheReadTokens: count,
  cacheWriteTokens: count,
  /** Deliveries that gave the agent something to do. */
  turns: count,
  costUsd: z.number().min(0).optional(),
});
export type Usage = z.infer<typeof usageSchema>;

export const USAGE_MEASURES = usageSchema.keyof().options;

export const NO_USAGE: Usage = usageSchema.parse({});

export function addUsage(first: Usage, second: Partial<Usage>): Usage {
  const sum = { ...first };
  for (const measure of USAGE_MEASURES) {
    const amount = second[measure];
    if (amount) sum[measure] = (sum[measure] ?? 0) + amount;
  }
  return sum;
}

/** How far `later` is beyond `earlier`, and never below zero. */
export function usageSince(earlier: Usage, later: Usage): Usage {
  const gains = USAGE_MEASURES.map((measure) => [
    measure,
    Math.max((later[measure] ?? 0) - (earlier[measure] ?? 0), 0),
  ]);
  return addUsage(NO_USAGE, Object.fromEntries(gains));
}

export function isNoUsage(usage: Usage): boolean {
  return USAGE_MEASURES.every((measure) => !usage[measure]);
}

export function totalTokens({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }: Usage): number {
  return inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens;
}

/** Days are UTC, as `2026-03-02`. */
export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** How far an agent's transcripts have been counted. It is stored with what they added, so nothing counts twice. */
export const meterSchema = z.object({
  /** The conversation's own transcript. */
  transcript: z.string(),
  epoch: z.string(),
  files: z.record(z.string(), z.object({ offset: z.number(), lastId: z.string().optional(), last: usageSchema })),
  /** The harness's running cost as last seen, and the figure that it will go on from after a resume. */
  cost: z.number(),
  savedCost: z.number(),
});
export type Meter = z.infer<typeof meterSchema>;

const dailySchema = z.object({ day: z.string(), usage: usageSchema });
export type DailyUsage = z.infer<typeof dailySchema>;

/** What a work item has used, across its sessions and its critics. */
export const spendingSchema = z.object({
  total: usageSchema,
  latest: dailySchema,
  /** The figures at the last resume over a limit. Limits count from these. */
  allowance: z
    .object({ perItem: usageSchema, perItemPerDay: dailySchema, perRepositoryPerDay: dailySchema, perDay: dailySchema })
    .partial()
    .optional(),
});
