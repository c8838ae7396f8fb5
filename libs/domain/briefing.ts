import { z } from 'zod';
import { formatVersionSchema } from './format.ts';

export const threadEntrySchema = z.object({
  nodeId: z.string().optional(),
  heading: z.string(),
  text: z.string(),
  writtenAt: z.number(),
});
export type ThreadEntry = z.infer<typeof threadEntrySchema>;

/** The ticket as it stood when its start was approved, cleaned. */
export const briefingSchema = z.object({
  v: formatVersionSchema,
  generation: z.number().int(),
  title: z.string(),
  body: z.string(),
  author: z.string().optional(),
  thread: z.array(threadEntrySchema),
  /** What is missing from the thread, and why. */
  gap: z.string().optional(),
});
export type Briefing = z.infer<typeof briefingSchema>;
