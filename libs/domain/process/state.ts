import { z } from 'zod';
import { placeSchema } from '../work-item.ts';
import { policySchema } from './requests.ts';

const signed = z.object({ by: z.string(), at: z.number() });

const visitSchema = z.object({
  /** How often the node has been entered. */
  attempts: z.number(),
  enteredAt: z.number(),
  exitedAt: z.number().optional(),
  outcome: z
    .enum(['pass', 'selected', 'approved', 'approved-with-comments', 'changes-requested', 'not-required', 'forced'])
    .optional(),
  /** The person who answered. */
  by: z.string().optional(),
  forced: z.boolean(),
  /** Blocked claims since the node was entered. */
  blocks: z.number(),
  lastBlock: z.string().optional(),
  isEscalated: z.boolean().optional(),
  rounds: z.array(
    z.object({
      reviewer: z.string(),
      outcome: z.enum(['new-findings', 'zero', 'escalated', 'unavailable']),
      /** Digests, which are enough to notice a repeat. */
      findings: z.array(z.string()),
      at: z.number(),
    }),
  ),
  /** The person who settled an escalation by ending the rounds. */
  roundsEndedBy: z.string().optional(),
});
export type Visit = z.infer<typeof visitSchema>;

/** A work item's place in the process. Times are milliseconds since the epoch. */
export const processStateSchema = z.object({
  /** The spec folder's name, such as `issue-15`. */
  id: z.string(),
  node: z.string(),
  parked: z
    .object({ reason: z.enum(['selection', 'approval', 'sign-off', 'escalation']), since: z.number() })
    .optional(),
  visits: z.record(z.string(), visitSchema),
  skips: z.record(z.string(), signed.extend({ via: z.enum(['selection', 'command']), reason: z.string() })),
  optIns: z.record(z.string(), signed),
  forced: z.array(signed.extend({ from: z.string(), to: z.string(), reason: z.string() })),
  risk: z.object({
    declared: z.number().optional(),
    /** What was declared when a person last approved the spec, or anything higher since. */
    agreed: z.number().optional(),
    /** Why the change counts as sensitive. */
    sensitive: z.string().optional(),
    /** The changed files that make it so. */
    paths: z.array(z.string()).optional(),
  }),
  signOff: signed.optional(),
});
export type ProcessState = z.infer<typeof processStateSchema>;

/** Where a work item stands, as the admin API tells it. */
export const standingSchema = z.object({
  ref: z.string(),
  phase: z.string(),
  riskTier: z.number(),
  /** What its agent should be doing. */
  assignment: z.string(),
  state: processStateSchema,
});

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
