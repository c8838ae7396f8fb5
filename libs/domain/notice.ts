import { z } from 'zod';
import { shellWord } from '../text/escape.ts';
import { failureCauseSchema, holdReasonSchema } from './message.ts';
import { askedSchema, requestKeywordsSchema } from './request.ts';
import { commentLinkSchema, placeSchema } from './work-item.ts';

/** Where a person finds a session. */
export const terminalSchema = z.object({ tmuxName: z.string(), socket: z.string().optional(), runner: z.string() });
export type Terminal = z.infer<typeof terminalSchema>;

const refusalSchema = z.enum([
  'label-missing',
  'spawn-policy',
  'item-closed',
  'mid-sentence',
  'ambiguous',
  'nothing-to-resume',
  'stale',
  'overtaken',
  'no-session',
  'options',
  'in-mail',
  'edited',
  'marked',
  'too-old',
  'before-reset',
]);
export type Refusal = z.infer<typeof refusalSchema>;

/** What ended a turn before its work was done. `error` is a kind, never the agent's own text. */
export const cutShortSchema = z.discriminatedUnion('by', [
  z.object({ by: z.literal('error'), error: z.string(), terminal: terminalSchema.optional() }),
  z.object({ by: z.literal('death') }),
  /** An agent without hooks has ended. `comments` are the last that were pasted to it; other messages have no link. */
  z.object({ by: z.literal('exit'), comments: z.array(commentLinkSchema) }),
]);

/** No notice repeats a comment. Text in one is the agent's, the operator's or our own. */
const noticeContentSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('attach'),
    harness: z.string(),
    terminal: terminalSchema,
    needsMention: z.boolean().optional(),
  }),
  z.object({
    kind: z.literal('gave-up'),
    comment: commentLinkSchema.optional(),
    attempts: z.number().int(),
    cause: failureCauseSchema,
    tmuxName: z.string().optional(),
    baseBranch: z.string().optional(),
  }),
  z.object({
    kind: z.literal('command-refused'),
    reason: refusalSchema,
    comment: commentLinkSchema,
    label: z.string(),
    startKeyword: z.string(),
  }),
  z.object({
    kind: z.literal('waiting'),
    reason: holdReasonSchema,
    detail: z.string().optional(),
    terminal: terminalSchema.optional(),
  }),
  z.object({ kind: z.literal('undelivered'), comments: z.array(commentLinkSchema) }),
  z.object({ kind: z.literal('set-aside'), comment: commentLinkSchema, id: z.string() }),
  z.object({ kind: z.literal('cut-short'), cause: cutShortSchema }),
  z.object({ kind: z.literal('conversation-lost') }),
  z.object({ kind: z.literal('checkout-kept') }),
  z.object({ kind: z.literal('agent-comment'), body: z.string() }),
  z.object({ kind: z.literal('question'), body: z.string() }),
  /** The words that ended a turn. */
  z.object({ kind: z.literal('agent-answer'), body: z.string() }),
  z.object({ kind: z.literal('request'), code: z.string(), asked: askedSchema, keywords: requestKeywordsSchema }),
  z.object({ kind: z.literal('operator-command'), keyword: z.string(), actor: z.string() }),
  z.object({ kind: z.literal('operator-reply'), actor: z.string(), text: z.string() }),
  /** Worded by the feature that raises it, from its own facts. */
  z.object({ kind: z.literal('report'), topic: z.string(), body: z.string() }),
]);
export type NoticeContent = z.infer<typeof noticeContentSchema>;
export type NoticeOf<Kind extends NoticeContent['kind']> = Extract<NoticeContent, { kind: Kind }>;

/** A comment for the notifier to post, once. */
export const noticeSchema = z.object({
  ref: z.string(),
  place: placeSchema,
  content: noticeContentSchema,
  /** The id of an inline comment. If the pull request has it, the notice goes into its thread. */
  thread: z.string().optional(),
  /** The notifier answers this request with a `PostResult`. */
  requestId: z.string().optional(),
});
export type Notice = z.infer<typeof noticeSchema>;

export const postResultSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.literal('posted'), url: z.string() }),
  z.object({ outcome: z.literal('failed'), error: z.string() }),
]);
export type PostResult = z.infer<typeof postResultSchema>;

export const reactionSchema = z.object({
  ref: z.string(),
  place: placeSchema,
  /** Without one, or for a review, the reaction goes on the issue or pull request itself. */
  comment: commentLinkSchema.optional(),
  state: z.enum(['started', 'completed', 'error']),
  /** Where the reaction is a person's only answer: what to post if it cannot be added. */
  otherwise: z.object({ itemId: z.string(), notice: noticeSchema }).optional(),
});
export type Reaction = z.infer<typeof reactionSchema>;

/** Something for the team's chat, if `notifications` asks for it. It holds nothing that a person wrote. */
export const alertSchema = z.object({
  event: z.enum(['work-item-spawned', 'dispatch-failed', 'session-died', 'awaiting-input']),
  /** What input is awaited for, if not the agent's question. */
  cause: z.enum(['gate', 'request', 'ci']).optional(),
  ref: z.string(),
  url: z.string(),
});
export type Alert = z.infer<typeof alertSchema>;

/** The flags that pick a tmux server: by path, by name, or none for the user's default one. */
export function socketFlags(socket: string | undefined): string[] {
  return socket ? [socket.includes('/') ? '-S' : '-L', socket] : [];
}

export function attachCommand({ tmuxName, socket }: Terminal): string {
  return ['tmux', ...socketFlags(socket).map(shellWord), 'attach', '-t', tmuxName].join(' ');
}

/** The same for a ticket, which gets no path of the host. */
export function publicAttachCommand(terminal: Terminal): string {
  if (!terminal.socket?.includes('/')) return attachCommand(terminal);
  return `tmux -S "$(the-loop sessions socket)" attach -t ${terminal.tmuxName}`;
}
