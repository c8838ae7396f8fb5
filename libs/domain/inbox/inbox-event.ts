import { z } from 'zod';
import { operatorEventSchema } from './operator-events.ts';
import { processEventSchema } from './process-events.ts';
import { runnerEventSchema } from './runner-events.ts';
import { platformEventSchemas } from './ticket-events.ts';

/** What the services come upon by themselves. */
export const choreEventSchema = z.object({
  type: z.literal('chore'),
  chore: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('expire') }),
    /** The message with this ordinal has waited long for a runner that is away. */
    z.object({ kind: z.literal('runner-away'), ordinal: z.number().int() }),
    /** The platform has refused what the agent wrote, for good. `isNews`: the agent was told that it was queued. */
    z.object({
      kind: z.literal('unposted'),
      what: z.enum(['question', 'comment']),
      isNews: z.boolean(),
      error: z.string(),
    }),
  ]),
});
export type ChoreEvent = z.infer<typeof choreEventSchema>;

/** Everything that can change a work item enters through its inbox, so nothing races. */
export const inboxEventSchema = z.discriminatedUnion('type', [
  ...platformEventSchemas,
  runnerEventSchema,
  choreEventSchema,
  operatorEventSchema,
  processEventSchema,
  /** The dispatcher's version, sent to work items that another version gave up on. */
  z.object({ type: z.literal('upgrade'), version: z.string() }),
]);
export type InboxEvent = z.infer<typeof inboxEventSchema>;
