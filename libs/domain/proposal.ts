import { z } from 'zod';
import { codeSchema, placeSchema } from './work-item.ts';

// An agent's wish for a pull request. The runner pushes, the notifier opens it, and the dispatcher links it.

/** Whoever asked stops waiting by then, and is told by a message. */
export const PROPOSAL_PATIENCE_MS = 90_000;

export const pullTextSchema = z.object({ title: z.string(), body: z.string(), isDraft: z.boolean().optional() });

/** The dispatcher answers `requestId` with a `ProposalResult`. `notes` are for the agent. */
const callerSchema = z.object({
  requestId: z.string(),
  askedAt: z.number(),
  generation: z.number().int(),
  notes: z.array(z.string()),
});
export type ProposalCaller = z.infer<typeof callerSchema>;

export const proposalSchema = pullTextSchema.extend({ caller: callerSchema });
export type Proposal = z.infer<typeof proposalSchema>;

const failureSchema = z.object({ outcome: z.literal('failed'), error: z.string() });

export const pushResultSchema = z.discriminatedUnion('outcome', [
  z.object({
    outcome: z.literal('pushed'),
    branch: z.string(),
    base: z.string(),
    sha: z.string(),
    template: z.string().optional(),
    hasUncommitted: z.boolean(),
  }),
  failureSchema,
]);
export type PushResult = z.infer<typeof pushResultSchema>;

/** For the notifier. `closes` is our own line that names the issue. */
export const pushedProposalSchema = proposalSchema.extend({
  ...{ ref: z.string(), code: codeSchema, closes: z.string().optional() },
  ...{ branch: z.string(), base: z.string(), sha: z.string() },
});
export type PushedProposal = z.infer<typeof pushedProposalSchema>;

/** `kept`: a person wrote its text, which stays. `over`: it was merged or closed with these same commits. */
const openedSchema = z.object({
  outcome: z.enum(['opened', 'updated', 'kept', 'over']),
  pull: placeSchema,
  url: z.string(),
  /** What it would be merged into, if that is not the session's base. */
  otherBase: z.string().optional(),
});

export const proposedSchema = z.object({
  caller: callerSchema,
  result: z.discriminatedUnion('outcome', [openedSchema, failureSchema]),
});
export type Proposed = z.infer<typeof proposedSchema>;

export const proposalResultSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.literal('done'), url: z.string(), lines: z.array(z.string()) }),
  failureSchema,
]);
export type ProposalResult = z.infer<typeof proposalResultSchema>;
