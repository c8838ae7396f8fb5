import { z } from 'zod';
import { adoptionSchema, controlSchema } from '../domain/record.ts';

/** What the Python tool knew of one work item. */
export const importedItemSchema = z.object({
  ref: z.string(),
  control: controlSchema.optional(),
  session: z.object({ harness: z.string(), paused: z.boolean(), adopt: adoptionSchema }).optional(),
  /** Refs of the pull requests that share its session. */
  pulls: z.array(z.string()),
  /** Node ids of the comments that must not be delivered again. */
  settled: z.array(z.string()),
});
export type ImportedItem = z.infer<typeof importedItemSchema>;

export const importRequestSchema = z.object({ item: importedItemSchema, actor: z.string(), dryRun: z.boolean() });

export const importOutcomeSchema = z.object({
  outcome: z.enum(['imported', 'already-known', 'was-reset']),
  notes: z.array(z.string()),
});
export type ImportOutcome = z.infer<typeof importOutcomeSchema>;
