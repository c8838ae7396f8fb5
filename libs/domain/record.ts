import { z } from 'zod';
import { giveUpSchema, messageTraceSchema, threadEntrySchema } from './message.ts';
import { walkedSchema } from './process/state.ts';
import { progressSchema } from './progress.ts';
import { approvalsSchema } from './request.ts';
import { spendingSchema } from './usage.ts';
import { versionSchema } from './versions.ts';
import { commentLinkSchema, placeSchema, workItemSchema } from './work-item.ts';

export const controlCommandSchema = z.enum(['start', 'stop', 'pause', 'resume', 'cleanup']);
export type ControlCommand = z.infer<typeof controlCommandSchema>;

/** The last command applied. An older one is refused. */
export const controlSchema = z.object({
  command: z.enum([...controlCommandSchema.options, 'reset']),
  source: z.enum(['comment', 'cli', 'label', 'assignment', 'mention']),
  actor: z.string(),
  /** By the platform's clock. For a command from the host that is an estimate. */
  at: z.number(),
  /** Orders commands written in the same second. */
  commentId: z.string().optional(),
  /** With a command from the host: the last one from the ticket. */
  written: z.object({ at: z.number(), commentId: z.string().optional() }).optional(),
});
export type Control = z.infer<typeof controlSchema>;

/** When the last command that did not come from the host was written. */
export function lastWritten(control: Control | undefined): Control['written'] {
  return control?.source === 'cli' ? control.written : control && { at: control.at, commentId: control.commentId };
}

const closingSchema = z.object({
  reason: z.enum(['stop', 'issue-closed', 'pr-merged', 'pr-closed', 'close', 'cleanup', 'reset', 'expired']),
  at: z.number(),
  /** Overrides `routing.tmux.keepSessionOnClose`. */
  tmux: z.enum(['keep', 'kill']).optional(),
  /** Overrides `routing.workspace.keepCheckoutOnClose`. `remove` deletes unsaved work too. */
  checkout: z.enum(['keep', 'remove-if-saved', 'remove']).optional(),
  /** The address of the comment that asked for a removal. */
  cause: z.string().optional(),
  /** The runner answers this request with a `CloseReport`. */
  requestId: z.string().optional(),
});
export type Closing = z.infer<typeof closingSchema>;

/** A conversation that something else started, to take over instead of spawning. */
export const adoptionSchema = z.object({
  tmuxName: z.string().optional(),
  conversationId: z.string(),
  cwd: z.string(),
});

/** What the agent has been told of one pull request's checks. */
const ciFeedbackSchema = z.object({
  /** Ids of the latest failed runs. */
  reported: z.array(z.string()),
  /** A pass does not reset it, or a flaky check could go on for ever. */
  rounds: z.number().int(),
  conflict: z.boolean().optional(),
  /** The messages that are still true, each with the ids of what it reports. */
  standing: z.array(z.object({ messageId: z.string(), about: z.array(z.string()) })).optional(),
  escalatedAt: z.number().optional(),
});
export type CiFeedback = z.infer<typeof ciFeedbackSchema>;

/** The session that should exist. The runner makes it so, and keeps what does exist in a `SessionState`. */
const wantedSessionSchema = z.object({
  status: z.enum(['active', 'paused', 'closed']),
  harness: z.string(),
  /** Absent: the agent's own choice. */
  model: z.string().optional(),
  /** Absent: the default branch. */
  baseBranch: z.string().optional(),
  runner: z.string(),
  /** A login as `withProvider` gives it, or an operator's name. */
  startedBy: z.string().optional(),
  createdAt: z.number(),
  /** When the start was written, by its platform's clock. */
  requestedAt: z.number(),
  /** Node ids of comments around the start that the agent has or will get, as briefing or as message. */
  told: z.array(z.string()),
  /** Its briefing is stored, so the runner may spawn. */
  briefed: z.boolean().optional(),
  /** Until then: the review that began the session, and its parts after the start, which the briefing ends with. */
  startReview: z.object({ id: z.string(), rest: z.array(threadEntrySchema) }).optional(),
  /** The last known state of the title and the description. */
  versions: z.record(z.string(), versionSchema).optional(),
  /** The new texts of those that were edited while the thread was being read, until the briefing has them. */
  earlyEdits: z.record(z.string(), z.string()).optional(),
  /** What the session before this one left unread, until the briefing shows whether it is told after all. */
  leftOver: z.array(messageTraceSchema).optional(),
  /** Digests of the comments that an upgrade has sent again, which their authors may repost too. */
  resent: z.object({ at: z.number(), digests: z.array(z.string()) }).optional(),
  /** Hosts that the sandbox has refused, which the ticket has been told of. */
  refusedHosts: z.array(z.string()).optional(),
  toldHostsFull: z.boolean().optional(),
  toldLedgerFull: z.boolean().optional(),
  lastEventAt: z.number().optional(),
  /** While paused, messages with a higher ordinal are held. */
  heldAfter: z.number().int().optional(),
  /** Started for one task, with no process. */
  isPlain: z.boolean().optional(),
  announced: z.boolean().optional(),
  closing: closingSchema.optional(),
  /** How the session before this one was to be closed, in case the runner has not got to that yet. */
  earlierClosing: closingSchema.optional(),
  adopt: adoptionSchema.optional(),
  /** Ids of waiting messages that an operator has discarded. */
  dropped: z.array(z.string()).optional(),
  /** Ids of messages about checks that fail no longer. One that still waits is discarded. */
  outdated: z.array(z.string()).optional(),
  /** A backoff that began before this is over. */
  releasedAt: z.number().optional(),
  /** Paused by a budget, so a resume grants another allowance. */
  isOverBudget: z.boolean().optional(),
  /** A person is about to attach: wake the agent, and keep it from hibernating until then. */
  awakeUntil: z.number().optional(),
  /** The ordinal of the message whose wait for an absent runner has been told. */
  toldAwayAt: z.number().int().optional(),
  /** Comments wait for a mention, in `store.missed`. */
  hasMissed: z.boolean().optional(),
  toldBacklogFull: z.boolean().optional(),
  /** When the agent asked a question that is still unanswered. */
  askedAt: z.number().optional(),
  /** Its start. */
  question: z.string().optional(),
  approvals: approvalsSchema.optional(),
  progress: progressSchema.optional(),
  /** The last request to stop the running turn. `said` is the comment that is answered once it has stopped. */
  interrupt: z
    .object({ at: z.number(), said: z.object({ comment: commentLinkSchema, item: placeSchema }).optional() })
    .optional(),
  /** By the pull request's id. */
  ci: z.record(z.string(), ciFeedbackSchema).optional(),
});
export type WantedSession = z.infer<typeof wantedSessionSchema>;

/** All that the dispatcher knows of a work item. Only the dispatcher writes it. */
export const recordSchema = z.object({
  item: workItemSchema,
  /** When `item` was true, so that a late event does not bring back an old name. */
  itemAt: z.number(),
  /** The last close or reopen applied. */
  state: z.object({ open: z.boolean(), at: z.number() }).optional(),
  /** The last change of the opt-in label applied. */
  label: z.object({ present: z.boolean(), at: z.number() }).optional(),
  control: controlSchema.optional(),
  /** Counts starts. */
  generation: z.number().int(),
  /** Counts messages. */
  lastOrdinal: z.number().int(),
  session: wantedSessionSchema.optional(),
  /** Node ids of the latest comments refused for want of a start, whose webhook may merely be late. */
  refusedBeforeStart: z.array(z.string()),
  /** Comments that a closed session left unread and a later one's briefing has, until an agent has that. */
  leftInBriefing: z.array(messageTraceSchema).optional(),
  /** Pull requests that people wrote on before the start. Only for the briefing: they may yet name another issue. */
  pullsBeforeStart: z.array(placeSchema).optional(),
  /** The pull requests whose events come here. */
  pulls: z.array(z.object({ place: placeSchema })).optional(),
  /** Whatever happened before this is forgotten, and refused if it comes again. */
  resetAt: z.number().optional(),
  /** Sessions up to this one were reset, so what their runner still reports is ignored. */
  resetGeneration: z.number().int().optional(),
  process: walkedSchema.optional(),
  /** Ids of the accounts that have been told of our marker in their comments. */
  toldOfMarker: z.array(z.string()).optional(),
  /** The last reset or cleanup, which no later start or stop undoes. */
  removal: z.object({ generation: z.number().int(), closing: closingSchema }).optional(),
  toldNoContribute: z.boolean().optional(),
  spending: spendingSchema.optional(),
  givenUp: z.array(giveUpSchema),
  updatedAt: z.number(),
});
export type WorkItemRecord = z.infer<typeof recordSchema>;
export type OpenRecord = WorkItemRecord & { session: WantedSession };

/** The pieces of a record that a reset would remove. None for a tombstone. `poll` is the ledger of give-ups. */
export function resettablePieces({ session, control, givenUp, refusedBeforeStart }: WorkItemRecord): string[] {
  return [
    ...(session && session.closing?.reason !== 'reset' ? ['session'] : []),
    ...(control && control.command !== 'reset' ? ['control'] : []),
    ...(givenUp.length > 0 || refusedBeforeStart.length > 0 ? ['poll'] : []),
  ];
}

/** What we already know of a work item wins, which makes an import safe to repeat and powerless against a reset. */
export function importRefusal(record: WorkItemRecord): 'was-reset' | 'already-known' | undefined {
  if (record.resetAt !== undefined) return 'was-reset';
  return record.control || record.session ? 'already-known' : undefined;
}

export function hasOpenSession(record: WorkItemRecord | undefined): record is OpenRecord {
  return record?.session !== undefined && record.session.status !== 'closed';
}
