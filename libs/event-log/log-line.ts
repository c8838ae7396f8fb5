import { z } from 'zod';

/** The `v` of each line. */
export const LOG_FORMAT = 1;

export const LEVELS = ['debug', 'info', 'warning', 'error'] as const;
export type Level = (typeof LEVELS)[number];

/** One line of `events.jsonl`. The other fields depend on `event`; the catalogue lists them. */
export const logLineSchema = z.looseObject({
  ts: z.string(),
  source: z.string(),
  event: z.string(),
  level: z.enum(LEVELS),
  pid: z.number().optional(),
});
export type LogLine = z.infer<typeof logLineSchema>;
