import { z } from 'zod';
import { LEVELS } from '../event-log/log-line.ts';

const stepSchema = z.object({
  at: z.string(),
  event: z.string(),
  level: z.enum(LEVELS),
  text: z.string(),
  /** The comment that the step is about. */
  link: z.string().optional(),
});
export type Step = z.infer<typeof stepSchema>;

/** What happened to a comment or a work item. */
export const explanationSchema = z.object({
  workItem: z.string(),
  /** Null when the target is a work item. */
  comment: z.string().nullable(),
  /** Oldest first. */
  steps: z.array(stepSchema),
  /** Where it stands now. */
  summary: z.string(),
  /** What to do about it. Empty when all is well. */
  next: z.array(z.string()),
});
export type Explanation = z.infer<typeof explanationSchema>;
export type Verdict = Pick<Explanation, 'summary' | 'next'>;
