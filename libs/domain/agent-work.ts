import { z } from 'zod';

// What a runner reads of an agent's work for an operator. All text is the agent's, with secrets masked.

const offset = z.coerce.number().int().min(0).optional();

/** With neither, the end of the conversation. */
export const transcriptCursorSchema = z.object({
  before: offset.describe("An answer's `before`: the page ahead of it."),
  after: offset.describe("An answer's `after`: what has come since. 0 is the beginning."),
});
export type TranscriptCursor = z.infer<typeof transcriptCursorSchema>;

const transcriptEntrySchema = z.object({
  /** A `prompt` begins a turn. A `note` is ours. */
  kind: z.enum(['prompt', 'answer', 'call', 'result', 'note']),
  at: z.string().optional(),
  text: z.string(),
  /** Of a call: the tool's name, and what it is about in one line. */
  tool: z.string().optional(),
  summary: z.string().optional(),
  /** Joins a result to its call. */
  callId: z.string().optional(),
  isError: z.boolean().optional(),
});
export type TranscriptEntry = z.infer<typeof transcriptEntrySchema>;

export const transcriptPageSchema = z.object({
  /** Cursors hold only while this stays the same. Null: the agent has no transcript, and these are the latest messages to it. */
  conversation: z.string().nullable(),
  entries: z.array(transcriptEntrySchema),
  /** Null at the beginning. */
  before: z.number().nullable(),
  after: z.number(),
  hasLater: z.boolean(),
});
export type TranscriptPage = z.infer<typeof transcriptPageSchema>;

export const diffCursorSchema = z.object({
  path: z
    .string()
    .max(4096)
    .regex(/^[^\0]+$/)
    .optional()
    .describe('Only this file or folder.'),
  from: offset.describe("An answer's `next`."),
});
export type DiffCursor = z.infer<typeof diffCursorSchema>;

/** The checkout against its base: commits, uncommitted edits and new files together. */
export const diffPageSchema = z.object({
  base: z.string(),
  /** On the first page only, and at most 500. The counts of a binary file are null. */
  files: z.array(z.object({ path: z.string(), added: z.number().nullable(), removed: z.number().nullable() })),
  hasMoreFiles: z.boolean(),
  /** Whole lines of a unified diff. */
  patch: z.string(),
  next: z.number().nullable(),
});
export type DiffPage = z.infer<typeof diffPageSchema>;
