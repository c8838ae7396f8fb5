import { z } from 'zod';
import { holdReasonSchema } from '../domain/message.ts';
import { activitySchema, progressSchema, tallySchema } from '../domain/progress.ts';
import { usageSchema } from '../domain/usage.ts';
import { requestViewSchema } from './approvals.ts';

export const sessionStatusSchema = z.enum(['active', 'paused', 'dead', 'closed']);

const pullViewSchema = z.object({
  ref: z.string(),
  url: z.string(),
  state: z.enum(['open', 'merged', 'closed']),
  checks: tallySchema.nullable(),
});

/** A session as operators see it: what is wanted and what exists, joined. */
export const sessionViewSchema = z.object({
  ref: z.string(),
  workItem: z.object({
    ref: z.string(),
    provider: z.string(),
    owner: z.string(),
    repo: z.string(),
    number: z.number(),
  }),
  repository: z.string(),
  url: z.string(),
  title: z.string(),
  startedBy: z.string().nullable(),
  branch: z.string().nullable(),
  plan: progressSchema.shape.plan.unwrap(),
  harness: z.string(),
  harnessSessionId: z.string(),
  cwd: z.string(),
  tmuxTarget: z.string(),
  /** A path, or a name as for `tmux -L`. */
  tmuxSocket: z.string(),
  attachCommand: z.string().nullable(),
  runner: z.string(),
  status: sessionStatusSchema,
  /** What its agent is doing. */
  state: activitySchema,
  control: z.object({ command: z.string(), source: z.string(), actor: z.string(), requestedAt: z.string() }).nullable(),
  createdAt: z.string(),
  lastEventAt: z.string().nullable(),
  /** Messages not yet delivered. */
  queued: z.number(),
  givenUp: z.number(),
  held: z.object({ reason: holdReasonSchema, explanation: z.string(), since: z.string() }).nullable(),
  lastError: z.string().nullable(),
  degraded: z.string().nullable(),
  /** Its agent has asked a question that nobody has answered. */
  awaitingInput: z.boolean(),
  /** The start of that question. */
  question: z.string().nullable(),
  requests: z.array(requestViewSchema),
  usage: usageSchema,
  /** Null when it walks no process. `waitingFor` is what a person owes it. */
  process: z.object({ phase: z.string(), node: z.string(), waitingFor: z.string().nullable() }).nullable(),
  pullRequests: z.array(pullViewSchema),
  /** Null unless the work item is a pull request itself. */
  ownPullRequest: pullViewSchema.nullable(),
});
export type SessionView = z.infer<typeof sessionViewSchema>;

/** The pane's rows, with secrets masked. Null when the session has no pane. */
export const screenSchema = z.object({ lines: z.array(z.string()).nullable() });

export type Screen = z.infer<typeof screenSchema>;

/** The runner keeps the shell's command under this id, for the command line on its machine. */
export const shellOfferSchema = z.object({ id: z.string().regex(/^\w+$/), runner: z.string() });

/** A work item that is on record, with or without a session. */
export const workItemViewSchema = sessionViewSchema.pick({ ref: true, url: true, title: true, control: true }).extend({
  sessionStatus: sessionStatusSchema.nullable(),
  /** Since it was last reset. */
  usage: usageSchema.nullable(),
  updatedAt: z.string(),
});
export type WorkItemView = z.infer<typeof workItemViewSchema>;

export const runnerViewSchema = z.object({
  name: z.string(),
  state: z.enum(['running', 'unhealthy', 'away']),
  /** It takes no new sessions. */
  draining: z.boolean(),
  /** Open sessions, whether or not their agents are running. */
  sessions: z.number(),
  liveAgents: z.number(),
  /** Messages not yet delivered. */
  queued: z.number(),
  lastSeenAt: z.string().nullable(),
  problem: z.string().nullable(),
});
export type RunnerView = z.infer<typeof runnerViewSchema>;
