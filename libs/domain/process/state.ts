import { z } from 'zod';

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
