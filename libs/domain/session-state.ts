import { z } from 'zod';
import { type Checkout, checkoutSchema } from './checkout.ts';
import { holdReasonSchema } from './message.ts';
import { type Activity, planChangeSchema, promptSchema, standingSchema } from './progress.ts';
import { askingSchema } from './request.ts';
import { meterSchema } from './usage.ts';
import { commentLinkSchema } from './work-item.ts';

/** One whose hook waits for our answer. */
const dialogSchema = z.object({
  id: z.string(),
  digest: z.string(),
  /** A subagent's may be open while no turn runs, and is not shown. */
  isSubagent: z.boolean().optional(),
  wasShown: z.boolean().optional(),
  /** `ruled` is stored before the hook is given a person's answer. */
  end: z.enum(['ruled', 'terminal']).optional(),
});
export type Dialog = z.infer<typeof dialogSchema>;

/** With `isInterim`, background work may yet make the agent say more. */
const turnAnswerSchema = z.object({ text: z.string(), at: z.number(), isInterim: z.boolean() });

/** What the hooks have said for the ticket. `typed` is a prompt that a person wrote in the terminal. */
const hookNewsSchema = z.discriminatedUnion('kind', [
  askingSchema.extend({ kind: z.literal('asked') }),
  planChangeSchema.extend({ kind: z.literal('planned') }),
  turnAnswerSchema.extend({ kind: z.literal('answered') }),
  z.object({ kind: z.literal('typed') }),
]);
export type AgentNews = z.infer<typeof hookNewsSchema>;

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
  /** Traces of what it has posted past us. */
  ownPosts: z.array(z.string()).optional(),
  transcript: z.string().optional(),
  /** The folder that its shell is in. */
  cwd: z.string().optional(),
  dialogs: z.array(dialogSchema).optional(),
  /** Oldest first, until it is reported. */
  news: z.array(hookNewsSchema).optional(),
  /** The latest records that gave news, since a record may be read twice. */
  heard: z.array(z.string()).optional(),
});
export type Signals = z.infer<typeof signalsSchema>;

/** One run of the agent's program. */
const agentSchema = z.object({
  tmuxName: z.string(),
  /** New at every spawn. The pane carries it too, and refuses a paste meant for another run. */
  epoch: z.string(),
  mode: z.enum(['fresh', 'resume', 'adopted']),
  startedAt: z.number(),
  /** The conversation that it was started with. */
  conversationId: z.string().optional(),
  briefed: z.boolean(),
  /** It runs in the sandbox, with its work item's home. */
  isConfined: z.boolean().optional(),
  /** It has been seen alive for longer than a failed start lasts. */
  hasLasted: z.boolean().optional(),
  /** Its terminal hands it one line at a time. */
  readsLines: z.boolean().optional(),
  /** The time of the last hook after which it was seen between turns. No hook tells of an interrupted one. */
  restedAfter: z.number().optional(),
  /** Set when its program lacks a signal that we rely on. */
  degraded: z.string().optional(),
  tokenHash: z.string().optional(),
  /** What was last pasted to it, when it gives no receipts. */
  unconfirmed: z.object({ lastId: z.string(), comments: z.array(commentLinkSchema) }).optional(),
  signals: signalsSchema.optional(),
  /** Whom its turn is for. A private one, which an operator or the terminal had a part in, stays off the ticket. */
  turn: z
    .object({
      prompts: z.array(promptSchema),
      privately: z.enum(['operator', 'terminal']).optional(),
      answer: turnAnswerSchema.optional(),
    })
    .optional(),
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

/** What a running agent is doing. */
const doingSchema = z.discriminatedUnion('name', [
  z.object({ name: z.literal('starting'), since: z.number() }),
  /** Stalled: it has shown no sign of life for too long. */
  z.object({ name: z.literal('working'), since: z.number(), isStalled: z.boolean().optional() }),
  /** `restingSince` is set while it could hibernate to make room. */
  z.object({ name: z.enum(['idle', 'waiting']), since: z.number(), restingSince: z.number().optional() }),
  /** `probes` counts our tries to go on. */
  z.object({ name: z.literal('usage-limited'), since: z.number(), probes: z.number().int() }),
]);
export type Doing = z.infer<typeof doingSchema>;

/** The session's name and folder on its runner's machine, as far as it has come by them. */
const homeSchema = z.object({
  slug: z.string().optional(),
  tmuxName: z.string().optional(),
  /** The tmux server that has that name. */
  socket: z.string().optional(),
  cwd: z.string().optional(),
  checkout: checkoutSchema.optional(),
});

/** What every phase has. */
const lastingSchema = z.object({
  generation: z.number().int(),
  runner: z.string(),
  harness: z.string(),
  home: homeSchema,
  /** What goes on from one run of the agent to the next. */
  conversation: z.object({
    /** Set once it is briefed. A respawn resumes it. */
    id: z.string().optional(),
    /** The last spawn could not resume it, so the next starts afresh. */
    resumeFailed: z.boolean().optional(),
    /** The kind of error that its last turn stopped at. */
    turnError: z.string().optional(),
    /** The ticket has been told of an error since the agent was last given something to do. */
    toldTurnError: z.boolean().optional(),
    meter: meterSchema.optional(),
  }),
});

/** How the waiting messages fare. */
const deliverySchema = z.object({
  /** The last number given to a batch. */
  seq: z.number().int(),
  /** Messages up to this ordinal were sent to an agent that died before confirming them. */
  redeliverThrough: z.number().int().optional(),
  failure: z.object({ attempts: z.number().int(), at: z.number(), retryAt: z.number(), error: z.string() }).optional(),
  hold: z.object({ reason: holdReasonSchema, since: z.number(), told: z.boolean() }).optional(),
  /** The ticket has been told that it is queued for a slot. */
  toldQueued: z.boolean().optional(),
  /** Its agent was last ended only to be resumed in the sandbox. */
  isToConfine: z.boolean().optional(),
  /** The time of the last interrupt that was carried out. */
  interruptedAt: z.number().optional(),
  /** What the dispatcher was last told. */
  toldStanding: standingSchema.optional(),
});
export type Delivery = z.infer<typeof deliverySchema>;

const openSchema = lastingSchema.extend({ delivery: deliverySchema });
const withAgentSchema = openSchema.extend({ agent: agentSchema });
const reachableSchema = withAgentSchema.extend({ batch: batchSchema.optional() });

/** The session that does exist. Only its runner writes this. */
export const sessionStateSchema = z.discriminatedUnion('phase', [
  /** No agent runs: one is about to be spawned, or the next message will spawn one. */
  openSchema.extend({ phase: z.enum(['pending', 'dead', 'hibernated']) }),
  /** `intended` is stored before tmux makes the pane, so that a crash leaves no stranger behind. `launched` lasts until the program has proved that it stays up. */
  reachableSchema.extend({ phase: z.enum(['intended', 'launched']) }),
  reachableSchema.extend({ phase: z.literal('running'), doing: doingSchema, deliveredAt: z.number().optional() }),
  /** Stored before the agent is ended, so that a crash halfway is not taken for a death, and nothing more is pasted. */
  withAgentSchema.extend({ phase: z.literal('hibernating'), restingSince: z.number().optional() }),
  /** `closedFor` is the time of the `Closing` that was carried out. */
  lastingSchema.extend({ phase: z.literal('closed'), closedFor: z.number() }),
]);
export type SessionState = z.infer<typeof sessionStateSchema>;
export type Lasting = z.infer<typeof lastingSchema>;
export type OpenState = Extract<SessionState, { delivery: Delivery }>;
export type RunningState = Extract<SessionState, { phase: 'running' }>;
/** It has an agent that may be given messages. */
export type ReachableState = Extract<SessionState, { phase: 'intended' | 'launched' | 'running' }>;

export function agentOf(state: SessionState): Agent | undefined {
  return 'agent' in state ? state.agent : undefined;
}

export function isReachable(state: SessionState): state is ReachableState {
  return state.phase === 'intended' || state.phase === 'launched' || state.phase === 'running';
}

export function batchOf(state: SessionState): Batch | undefined {
  return isReachable(state) ? state.batch : undefined;
}

export function hasDialog(agent: Agent | undefined): boolean {
  return Boolean(agent?.signals?.dialogs?.length);
}

export function isStalled(state: SessionState): boolean {
  return state.phase === 'running' && state.doing.name === 'working' && state.doing.isStalled === true;
}

export function activityOf(state: SessionState): Activity {
  const { phase } = state;
  if (phase === 'running') return state.doing.name;
  if (phase === 'hibernating') return 'idle';
  return phase === 'pending' || phase === 'intended' || phase === 'launched' ? 'starting' : phase;
}

/** All that other services read of a session's state. */
export interface SessionSummary extends Pick<Delivery, 'failure' | 'hold'> {
  generation: number;
  runner: string;
  activity: Activity;
  tmuxName?: string;
  socket?: string;
  cwd?: string;
  checkout?: Checkout;
  conversationId?: string;
  agent?: { phase: Extract<SessionState, { agent: Agent }>['phase']; conversationId?: string };
  batch?: { size: number };
  isStalled?: boolean;
  turnError?: string;
  degraded?: string;
  closedFor?: number;
}

export function summaryOf(state: SessionState): SessionSummary {
  const { generation, runner, home, conversation } = state;
  return {
    ...{ generation, runner, activity: activityOf(state), batch: batchOf(state), isStalled: isStalled(state) },
    ...{ tmuxName: home.tmuxName, socket: home.socket, cwd: home.cwd, checkout: home.checkout },
    ...{ conversationId: conversation.id, turnError: conversation.turnError },
    ...(state.phase === 'closed'
      ? { closedFor: state.closedFor }
      : { failure: state.delivery.failure, hold: state.delivery.hold }),
    ...('agent' in state && {
      agent: { phase: state.phase, conversationId: state.agent.conversationId },
      degraded: state.agent.degraded,
    }),
  };
}
