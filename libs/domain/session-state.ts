import { z } from 'zod';
import { checkoutSchema } from './checkout.ts';
import { holdReasonSchema } from './message.ts';
import { meterSchema } from './usage.ts';

export const activitySchema = z.enum([
  'starting',
  'working',
  'idle',
  'waiting',
  'usage-limited',
  'hibernated',
  'dead',
  'closed',
]);
export type Activity = z.infer<typeof activitySchema>;

/** What an agent's hooks have said so far. */
const signalsSchema = z.object({
  turn: z.enum(['none', 'running', 'dialog', 'ended']),
  at: z.number(),
  /** When a turn last stopped at a usage limit. Cleared once the model answers again. */
  limitedAt: z.number().optional(),
  /** The kind of any other error that the last turn stopped at. */
  turnError: z.string().optional(),
  conversationId: z.string().optional(),
  /** Its last turn left shell commands or schedules running. */
  hasBackgroundWork: z.boolean().optional(),
  /** The latest message ids that the agent confirmed. */
  receipts: z.array(z.string()),
  transcript: z.string().optional(),
});
export type Signals = z.infer<typeof signalsSchema>;

/** One run of the agent's program. Written before the spawn, so that a crash leaves no stranger behind. */
const agentSchema = z.object({
  /** New at every spawn. The pane carries it too, and refuses a paste meant for another run. */
  epoch: z.string(),
  mode: z.enum(['fresh', 'resume', 'adopted']),
  /** `intended` until tmux has made the pane, `launched` until the program has proved that it stays up. */
  phase: z.enum(['intended', 'launched', 'running', 'hibernating']),
  startedAt: z.number(),
  /** The conversation that it was started with. */
  conversationId: z.string().optional(),
  briefed: z.boolean(),
  /** It has been seen alive for longer than a failed start lasts. */
  hasLasted: z.boolean().optional(),
  /** Its terminal hands it one line at a time. */
  readsLines: z.boolean().optional(),
  /** The time of the last hook after which it was seen between turns. No hook tells of an interrupted one. */
  restedAfter: z.number().optional(),
  tokenHash: z.string().optional(),
  signals: signalsSchema.optional(),
});
export type Agent = z.infer<typeof agentSchema>;

/** The messages on their way in. Its members, the first `size` of the outbox, are fixed before it is sent. */
const batchSchema = z.object({
  id: z.string(),
  seq: z.number().int(),
  size: z.number().int(),
  /** A briefing's member, if any, is the start. `continue` tries whether a usage limit has passed, and `wake` is for a person who wants to attach; they have none. */
  purpose: z.enum(['messages', 'briefing', 'continue', 'wake']),
  via: z.enum(['argv', 'paste', 'mailbox']),
  sentAt: z.number().optional(),
});
export type Batch = z.infer<typeof batchSchema>;

/** The session that does exist. Only its runner writes this. */
export const sessionStateSchema = z.object({
  /** New at every write, and first in the stored text, where a transaction can check it. */
  revision: z.string(),
  generation: z.number().int(),
  runner: z.string(),
  harness: z.string(),
  activity: activitySchema,
  activitySince: z.number(),
  slug: z.string().optional(),
  tmuxName: z.string().optional(),
  cwd: z.string().optional(),
  checkout: checkoutSchema.optional(),
  /** The briefed conversation, which a respawn resumes. */
  conversationId: z.string().optional(),
  /** The last spawn could not resume it, so the next starts afresh. */
  resumeFailed: z.boolean().optional(),
  agent: agentSchema.optional(),
  /** The last number given to a batch. */
  seq: z.number().int(),
  batch: batchSchema.optional(),
  /** Messages up to this ordinal were sent to an agent that died before confirming them. */
  redeliverThrough: z.number().int().optional(),
  failure: z.object({ attempts: z.number().int(), at: z.number(), retryAt: z.number(), error: z.string() }).optional(),
  hold: z.object({ reason: holdReasonSchema, since: z.number(), told: z.boolean() }).optional(),
  /** The usage limit that the agent is under, and how often we have tried to go on. */
  limit: z.object({ probes: z.number().int() }).optional(),
  deliveredAt: z.number().optional(),
  /** It has a `Slot`, granted or not. */
  hasSlot: z.boolean().optional(),
  /** The ticket has been told that it is queued for one. */
  toldQueued: z.boolean().optional(),
  /** Set while it could hibernate to make room. */
  restingSince: z.number().optional(),
  /** It is working, but has shown no sign of life for too long. */
  isStalled: z.boolean().optional(),
  /** The kind of error that its last turn stopped at. It outlasts a hibernation. */
  turnError: z.string().optional(),
  /** The ticket has been told of an error since the agent was last given something to do. */
  toldTurnError: z.boolean().optional(),
  meter: meterSchema.optional(),
  /** The time of the `Closing` that was carried out. */
  closedFor: z.number().optional(),
  /** Set when the agent's program lacks a signal that we rely on. */
  degraded: z.string().optional(),
});
export type SessionState = z.infer<typeof sessionStateSchema>;

/** All that other services read of a session's state. */
export interface SessionSummary
  extends Pick<
    SessionState,
    | 'generation'
    | 'runner'
    | 'activity'
    | 'tmuxName'
    | 'cwd'
    | 'checkout'
    | 'conversationId'
    | 'failure'
    | 'hold'
    | 'isStalled'
    | 'turnError'
    | 'degraded'
    | 'closedFor'
  > {
  agent?: Pick<Agent, 'phase' | 'conversationId'>;
  batch?: Pick<Batch, 'size'>;
}

export function summaryOf(state: SessionState): SessionSummary {
  return state;
}
