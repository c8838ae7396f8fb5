import { z } from 'zod';
import { askedSchema, requestVerbSchema } from '../domain/request.ts';

/** An open request. `text` is what it asks, as the ticket shows it. */
export const requestViewSchema = z.object({
  ref: z.string(),
  code: z.string(),
  asked: askedSchema,
  text: z.string(),
  openedAt: z.string(),
  /** Of its comment. Null until that is posted. */
  url: z.string().nullable(),
});
export type RequestView = z.infer<typeof requestViewSchema>;

/** Strict, so that a misspelt field cannot change what is allowed. */
export const settleRequestSchema = z.strictObject({
  code: z.string().trim().toLowerCase(),
  ref: z.string().optional().describe('Needed only if two work items have a request with that code.'),
  verb: requestVerbSchema,
  words: z.string().max(10_000).default('').describe('`always` for allow, the reason for deny, or the answer.'),
  actor: z.string().default('operator').describe('Who is acting, for the log and the ticket.'),
});
export type SettleRequest = z.infer<typeof settleRequestSchema>;
