import { z } from 'zod';
import { placeSchema } from '../work-item.ts';
import { policySchema } from './policy.ts';
import { processStateSchema } from './state.ts';

/** Heads the briefing's entry that tells an agent of the process. No comment's heading is ever this. */
export const PROCESS_HEADING = 'The process';

/** The process of one work item, as its record holds it. */
export const walkedSchema = z.object({
  state: processStateSchema,
  /** From the default branch. */
  policy: policySchema,
  phase: z.string(),
  /** The start whose agent has been told where the process stands. */
  generation: z.number().int(),
  /** Hidden in the checklist, and unknown until that is posted: the first comment that holds it is ours. */
  checklistTag: z.string().optional(),
  toldLabelFailure: z.boolean().optional(),
});
export type Walked = z.infer<typeof walkedSchema>;

/** `remove` names every other phase label. */
export const labelChangeSchema = z.object({
  ref: z.string(),
  place: placeSchema,
  add: z.string(),
  remove: z.array(z.string()),
});
export type LabelChange = z.infer<typeof labelChangeSchema>;
