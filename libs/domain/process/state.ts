import { z } from 'zod';
import { actorSchema, placeSchema } from '../work-item.ts';
import { policySchema } from './requests.ts';
import { headSchema, openPullSchema, sourceSchema } from './work.ts';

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
  /** The digest of what the last of a critic's rounds saw. */
  reviewed: z.string().optional(),
});
export type Visit = z.infer<typeof visitSchema>;

/** A person's word on some content. A gate is a node that approves, or `sign-off`. */
const decisionSchema = signed.extend({
  gate: z.string(),
  /** Absent until the next look at the remote, which it then takes as it finds it. */
  digests: z.array(z.string()).optional(),
  writtenAt: z.number(),
  source: sourceSchema.optional(),
});

const approvalSchema = decisionSchema.extend({ outcome: z.enum(['approved', 'approved-with-comments', 'forced']) });
export type Approval = z.infer<typeof approvalSchema>;

/** The latest request for a gate. */
const askedSchema = z.object({
  count: z.number(),
  at: z.number(),
  digests: z.array(z.string()).optional(),
  commit: z.string().optional(),
  /** The commit of the last request that was answered. */
  answered: z.string().optional(),
  /** What the spec declared. */
  tier: z.number().optional(),
});

const criticFindingSchema = z.object({
  number: z.number(),
  node: z.string(),
  critic: z.string(),
  text: z.string(),
  digest: z.string(),
  /** The digest of the change in which it was last seen. */
  seenIn: z.string().optional(),
  waivedBy: z.string().optional(),
});
export type CriticFinding = z.infer<typeof criticFindingSchema>;

/** A work item's place in the process. Times are milliseconds since the epoch. */
export const processStateSchema = z.object({
  /** The spec folder's name, such as `issue-15`. */
  id: z.string(),
  node: z.string(),
  parked: z
    .object({ reason: z.enum(['selection', 'approval', 'sign-off', 'escalation', 'checks']), since: z.number() })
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
  }),
  /** The one that counts now. */
  signOff: signed.optional(),
  /** The work as it was last seen on the remote. */
  heads: z.array(headSchema).default([]),
  /** Absent in what an earlier release stored. */
  approvals: z.array(approvalSchema).optional(),
  objections: z.array(decisionSchema).default([]),
  asked: z.record(z.string(), askedSchema).default({}),
  /** Where the work goes on, once a gate behind it has been earned again. */
  returnTo: z.string().optional(),
  /** Those that are open or waived. */
  findings: z.array(criticFindingSchema).default([]),
  lastFinding: z.number().default(0),
  /** The digest of the plan's results while its checks were still to run. */
  plannedResults: z.string().optional(),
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
  /** The checklist's rows that differ from what was posted, and who made each so. */
  checklistEdits: z.record(z.string(), z.object({ editor: actorSchema.optional() })).optional(),
  toldLabelFailure: z.boolean().optional(),
  /** The linked pull requests that were open at the last look. */
  pulls: z.array(openPullSchema).optional(),
  /** A digest of the commit status that was last asked for. */
  status: z.string().optional(),
  toldStatusFailure: z.boolean().optional(),
  /** Since when the same commits have been looked at again and again. */
  watchedSince: z.number().optional(),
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
