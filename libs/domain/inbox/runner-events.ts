import { z } from 'zod';
import { gapSchema } from '../checkout.ts';
import { giveUpSchema, holdReasonSchema, messageTraceSchema } from '../message.ts';
import { cutShortSchema, terminalSchema } from '../notice.ts';
import { planChangeSchema, promptSchema, standingSchema } from '../progress.ts';
import { proposalSchema, pushResultSchema } from '../proposal.ts';
import { askingSchema } from '../request.ts';
import { usageSchema } from '../usage.ts';
import { fileSchema, placeSchema } from '../work-item.ts';

const outcomeSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('spawned'), terminal: terminalSchema }),
  z.object({ kind: z.literal('delivered'), messages: z.array(messageTraceSchema), isTurn: z.boolean() }),
  z.object({ kind: z.literal('gave-up'), giveUps: z.array(giveUpSchema), tmuxName: z.string().optional() }),
  /** With no `reason`, the session was closed while these waited. */
  z.object({
    kind: z.literal('dropped'),
    messages: z.array(messageTraceSchema),
    reason: z.literal('unauthorized-actor').optional(),
  }),
  z.object({
    kind: z.literal('waited-long'),
    reason: holdReasonSchema,
    detail: z.string().optional(),
    place: placeSchema.optional(),
    terminal: terminalSchema.optional(),
  }),
  z.object({ kind: z.literal('died') }),
  askingSchema.extend({ kind: z.literal('asked') }),
  /** `lost`: its hook went with the agent's run. */
  z.object({ kind: z.literal('dialog-ended'), dialogId: z.string(), how: z.enum(['ruled', 'terminal', 'lost']) }),
  /** A turn's last words. */
  z.object({ kind: z.literal('answered'), text: z.string(), prompts: z.array(promptSchema), epoch: z.string() }),
  planChangeSchema.extend({ kind: z.literal('planned') }),
  standingSchema.extend({ kind: z.literal('standing') }),
  z.object({ kind: z.literal('interrupted'), at: z.number(), how: z.enum(['stopped', 'was-idle', 'cannot-resume']) }),
  z.object({ kind: z.literal('pushed'), proposal: proposalSchema, result: pushResultSchema }),
  z.object({ kind: z.literal('files-unsaved'), files: z.array(fileSchema.extend({ reason: z.string() })) }),
  z.object({ kind: z.literal('hosts-refused'), hosts: z.array(z.string()) }),
  z.object({ kind: z.literal('cut-short'), cause: cutShortSchema }),
  z.object({ kind: z.literal('used'), usage: usageSchema }),
  /** `closingAt` names the `Closing` that was carried out. */
  z.object({ kind: z.literal('closed'), closingAt: z.number(), leftNothing: z.boolean() }),
  z.object({ kind: z.literal('conversation-lost') }),
  z.object({ kind: z.literal('checkout-kept') }),
  z.object({ kind: z.literal('checkout-incomplete'), gaps: z.array(gapSchema) }),
]);
export type RunnerOutcome = z.infer<typeof outcomeSchema>;

export const runnerEventSchema = z.object({
  type: z.literal('outcome'),
  generation: z.number().int(),
  outcome: outcomeSchema,
});
export type RunnerEvent = z.infer<typeof runnerEventSchema>;
export type OutcomeOf<Kind extends RunnerOutcome['kind']> = Extract<RunnerOutcome, { kind: Kind }>;
