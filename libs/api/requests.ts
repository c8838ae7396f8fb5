import { z } from 'zod';
import { adoptionSchema, controlCommandSchema, controlSchema } from '../domain/record.ts';

// The bodies of the operator's actions. Each is answered with an `ActionOutcome`.

const actor = z.string().default('operator').describe('Who is acting, for the log and the ticket.');
const comment = z.boolean().default(true).describe('Say so on the ticket.');

export const controlRequestSchema = z.object({ ref: z.string(), verb: controlCommandSchema, comment, actor });
export type ControlRequest = z.infer<typeof controlRequestSchema>;

/** How long the same words, after a request that got no answer, count as that request again. */
export const RESEND_WINDOW_MS = 15 * 60_000;

export const requestIdSchema = z
  .string()
  .min(1)
  .max(200)
  .optional()
  .describe('Any text. The same request with the same id is carried out once, however often it is sent in a day.');

export const replyRequestSchema = z.object({
  ref: z.string(),
  text: z.string(),
  comment: z
    .boolean()
    .optional()
    .describe('True posts the words on the ticket, and false nothing. Unset: only that an operator replied.'),
  requestId: requestIdSchema,
  actor,
});
export type ReplyRequest = z.infer<typeof replyRequestSchema>;

export const closeRequestSchema = z.object({ ref: z.string(), keepTmux: z.boolean().nullish(), actor });
export type CloseRequest = z.infer<typeof closeRequestSchema>;

export const linkRequestSchema = z.object({
  ref: z.string().optional().describe("With a session's token, that session's by default."),
  pullRequest: z.union([z.string(), z.number()]).describe('`16`, `#16`, a ref or a URL.'),
  actor,
});
export type LinkRequest = z.infer<typeof linkRequestSchema>;

/** Strict, so that a misspelt `dryRun` cannot become a real reset. */
export const resetRequestSchema = z.strictObject({
  ref: z.string().optional(),
  refs: z.array(z.string()).default([]),
  all: z.boolean().default(false),
  dryRun: z.boolean().default(false),
  actor,
});
export type ResetRequest = z.infer<typeof resetRequestSchema>;

export const deliveriesRequestSchema = z.object({
  id: z.string().optional(),
  ids: z.array(z.string()).default([]),
  ref: z.string().optional().describe("Without ids: all of this work item's messages."),
  actor,
});
export type DeliveriesRequest = z.infer<typeof deliveriesRequestSchema>;

export const wakeRequestSchema = z.object({ ref: z.string(), actor });
export type WakeRequest = z.infer<typeof wakeRequestSchema>;

/** Strict, so that a misspelt `to` cannot send it somewhere else. */
export const moveRequestSchema = z.strictObject({
  ref: z.string(),
  to: z.string().optional().describe('By default, the least loaded other runner.'),
  force: z.boolean().default(false).describe('Move even if unsaved work stays behind.'),
  actor,
});
export type MoveRequest = z.infer<typeof moveRequestSchema>;

export const drainRequestSchema = z.strictObject({ name: z.string(), undo: z.boolean().default(false), actor });
export type DrainRequest = z.infer<typeof drainRequestSchema>;

/** How an operator's action went. It comes with status 200 even when it failed. */
export const actionOutcomeSchema = z.object({
  exitCode: z.literal([0, 1]),
  messages: z.array(z.object({ stream: z.enum(['out', 'err']), text: z.string() })),
});
export type ActionOutcome = z.infer<typeof actionOutcomeSchema>;

export function succeeded(...lines: string[]): ActionOutcome {
  return { exitCode: 0, messages: lines.map((text) => ({ stream: 'out', text })) };
}

export function failed(...lines: string[]): ActionOutcome {
  return { exitCode: 1, messages: lines.map((text) => ({ stream: 'err', text })) };
}

export function warned(...lines: string[]): ActionOutcome {
  return { ...failed(...lines.map((text) => `warning: ${text}`)), exitCode: 0 };
}

/** Fails if any part did. A part whose condition is not met is left out. */
export function combined(...optional: (ActionOutcome | false | '' | undefined)[]): ActionOutcome {
  const parts = optional.filter((part) => typeof part === 'object');
  return {
    exitCode: parts.some(({ exitCode }) => exitCode !== 0) ? 1 : 0,
    messages: parts.flatMap(({ messages }) => messages),
  };
}

/** `queued`: the tracker has not taken it yet, and the notifier keeps trying. */
export const commentOutcomeSchema = z.object({ outcome: z.enum(['posted', 'queued']), url: z.string().optional() });
export type CommentOutcome = z.infer<typeof commentOutcomeSchema>;

/** `lines` say what was done, and what the agent should do next. */
export const pullOutcomeSchema = z.object({
  outcome: z.enum(['done', 'queued']),
  url: z.string().optional(),
  lines: z.array(z.string()),
});

/** What the Python tool knew of one work item. */
export const importedItemSchema = z.object({
  ref: z.string(),
  control: controlSchema.optional(),
  session: z.object({ harness: z.string(), paused: z.boolean(), adopt: adoptionSchema }).optional(),
  /** Refs of the pull requests that share its session. */
  pulls: z.array(z.string()),
  /** Node ids of the comments that must not be delivered again. */
  settled: z.array(z.string()),
});
export type ImportedItem = z.infer<typeof importedItemSchema>;

export const importRequestSchema = z.object({ item: importedItemSchema, actor: z.string(), dryRun: z.boolean() });

export const importOutcomeSchema = z.object({
  outcome: z.enum(['imported', 'already-known', 'was-reset']),
  notes: z.array(z.string()),
});
export type ImportOutcome = z.infer<typeof importOutcomeSchema>;
