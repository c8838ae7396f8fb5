import { z } from 'zod';
import { controlCommandSchema } from '../domain/record.ts';
import { formatRef, parseRef } from '../platform/refs.ts';

const refSchema = z.string().transform((text, context) => {
  try {
    return formatRef(parseRef(text));
  } catch {
    context.addIssue('is not a ref like github:owner/repo#15');
    return z.NEVER;
  }
});

const timeSchema = z.iso
  .datetime({ offset: true, error: 'is not a time like 2026-03-02T09:15:00Z' })
  .transform(Date.parse);
const word = z.string().trim();
const listOf = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

/** `contribute` and `do` are kinds of start, and `execute` is said to a session that runs. */
const commandSchema = z
  .enum([...controlCommandSchema.options, 'execute', 'contribute', 'do'])
  .transform((command) => controlCommandSchema.catch('start').parse(command));

const controlSchema = z.object({
  command: commandSchema,
  source: z.enum(['comment', 'cli']).catch('comment'),
  actor: word.catch(''),
  requestedAt: timeSchema,
});
export type PythonControl = z.infer<typeof controlSchema>;

const ledgerSchema = z.object({
  seenComments: listOf(word),
  commentAttempts: z.record(z.string(), z.unknown()).nullish(),
  gaveUp: z.object({ comments: listOf(word) }).nullish(),
});
export type Ledger = z.infer<typeof ledgerSchema>;

/** A section that is null was cleared on purpose. One that is absent may be in an older place. */
export const portableSchema = z.object({
  ref: refSchema,
  sealed: z.boolean().nullish(),
  control: controlSchema.nullish(),
  poll: ledgerSchema.nullish(),
});

export const olderControlSchema = controlSchema.extend({ ref: refSchema });

export const olderLedgersSchema = z.object({ items: z.record(z.string(), ledgerSchema) });

// Any other name could be a person's own shell, which must never be pasted into.
const tmuxTargetSchema = word
  .nullish()
  .transform((name) => name?.replace(/[.:]/g, '_') || undefined)
  .refine((name) => name === undefined || /^loop-[\w-]+$/.test(name), 'is not a name like loop-<slug>');

const endpointSchema = z.object({
  workItem: z.object({ ref: refSchema }),
  status: word
    .toLowerCase()
    .nullish()
    .pipe(z.enum(['active', 'paused', 'closed']).nullish()),
  tmuxTarget: tmuxTargetSchema,
  recentDeliveries: listOf(word),
});

export const localSchema = endpointSchema.extend({
  harness: word.min(1),
  harnessSessionId: word.regex(/^(\w[\w.:-]*)?$/, 'is not a conversation id'),
  cwd: z.string().min(1),
  createdAt: timeSchema.optional().catch(undefined),
  /** A bad entry is undefined. */
  pullRequests: listOf(endpointSchema.optional().catch(undefined)),
});
export type Local = z.infer<typeof localSchema>;
