import { z } from 'zod';
import { shownExactly } from '../text/inert.ts';
import { actorSchema, commentLinkSchema, placeSchema } from './work-item.ts';

/** A request is shown whole or not at all, and a comment holds little more than this. */
export const LONGEST_REQUEST = 55_000;

export const questionSchema = z.object({
  question: z.string(),
  options: z.array(z.object({ label: z.string(), description: z.string().optional() })),
  multiSelect: z.boolean().optional(),
});
export type Question = z.infer<typeof questionSchema>;

/** What needs a person's word. The first three are an agent's dialogs. All text is the agent's, with secrets masked. */
export const askedSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('permission'), text: z.string() }),
  z.object({ kind: z.literal('plan'), text: z.string() }),
  z.object({ kind: z.literal('question'), questions: z.array(questionSchema) }),
  z.object({ kind: z.literal('host'), host: z.string() }),
  z.object({ kind: z.literal('workflow'), text: z.string() }),
]);
export type Asked = z.infer<typeof askedSchema>;

/** `digest` is the same for the same request. `dialogId` names the hook that waits for the answer. */
export const askingSchema = z.object({
  digest: z.string(),
  asked: askedSchema,
  dialogId: z.string().optional(),
  /** What was masked in it may have been a command. */
  isObscured: z.boolean().optional(),
});
export type Asking = z.infer<typeof askingSchema>;

export const requestVerbSchema = z.enum(['allow', 'deny', 'answer']);
export type RequestVerb = z.infer<typeof requestVerbSchema>;

/** `words` are a denial's reason, and `answers` has one entry for each question. */
const rulingSchema = z.object({
  verb: requestVerbSchema,
  by: z.string(),
  words: z.string().optional(),
  answers: z.array(z.string()).optional(),
});
export type Ruling = z.infer<typeof rulingSchema>;

/** Times are by the platform's clock. With a `ruling` it is settled, and kept until the agent has made use of that. */
const requestSchema = askingSchema.extend({
  code: z.string(),
  openedAt: z.number(),
  posted: z.object({ at: z.number(), commentId: z.string(), url: z.string() }).optional(),
  /** Ids of those who have been shown how to answer it. */
  hinted: z.array(z.string()).optional(),
  ruling: rulingSchema.optional(),
});
export type Request = z.infer<typeof requestSchema>;

/** One command on the ticket that answers a request. `words` are the rest of its line. */
const replySchema = z.object({
  verb: requestVerbSchema,
  words: z.string(),
  actor: actorSchema,
  comment: commentLinkSchema,
  place: placeSchema,
  at: z.number(),
});
export type Reply = z.infer<typeof replySchema>;

/** A session's requests. */
export const approvalsSchema = z.object({
  requests: z.array(requestSchema),
  /** The latest, so that a late answer can be told what happened. `how` completes "It was…". */
  settled: z.array(z.object({ code: z.string(), how: z.string(), at: z.number() })),
  /** Digests of what is allowed for the rest of the session. */
  standing: z.array(z.object({ digest: z.string(), code: z.string(), by: z.string() })),
  hosts: z.array(z.string()),
  /** Answers without a code that have overtaken the news that their request is posted. */
  early: z.array(replySchema).optional(),
});
export type Approvals = z.infer<typeof approvalsSchema>;

export function openRequests(session: { approvals?: Approvals } | undefined): Request[] {
  return session?.approvals?.requests.filter(({ ruling }) => !ruling) ?? [];
}

/** What a person sees of it. */
export function askedText(asked: Asked): string {
  if (asked.kind !== 'question') return asked.kind === 'host' ? asked.host : asked.text;
  const one = ({ question, options, multiSelect }: Question): string =>
    [
      `${question}${multiSelect ? ' (one or more)' : ''}`,
      ...options.map(({ label, description }, at) => `${at + 1}. ${label}${description ? `: ${description}` : ''}`),
    ].join('\n');
  return asked.questions.map(one).join('\n\n');
}

/** Each completes "The agent asks…". */
export const REQUEST_TITLES: Record<Asked['kind'], string> = {
  permission: 'for permission',
  plan: 'for approval of its plan',
  question: 'a question',
  host: 'to reach a host',
  workflow: 'to push a change to CI workflows',
};

export function fitsRequest(asked: Asked): boolean {
  return shownExactly(askedText(asked)).length <= LONGEST_REQUEST;
}

export const requestKeywordsSchema = z.record(requestVerbSchema, z.string());

/** The commands that settle it, in full. A keyword that is turned off has none. */
export function commandsFor(
  { code, asked }: Pick<Request, 'code' | 'asked'>,
  keywords: Record<RequestVerb, string>,
): string[] {
  const answers = asked.kind === 'question' ? asked.questions.map(() => '<option or words>').join('; ') : '';
  return [
    answers
      ? keywords.answer && `${keywords.answer} ${code} ${answers}`
      : keywords.allow && `${keywords.allow} ${code}`,
    keywords.deny && `${keywords.deny} ${code} [reason]`,
  ].filter(Boolean);
}
