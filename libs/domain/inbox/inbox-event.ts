import { z } from 'zod';
import { proposedSchema } from '../proposal.ts';
import type { WorkItem } from '../work-item.ts';
import { operatorEventSchema } from './operator-events.ts';
import { processEventSchema } from './process-events.ts';
import { runnerEventSchema } from './runner-events.ts';
import { platformEventSchemas } from './ticket-events.ts';

/** What the services come upon by themselves. */
export const choreEventSchema = z.object({
  type: z.literal('chore'),
  chore: z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('expire') }),
    z.object({
      kind: z.literal('request-posted'),
      code: z.string(),
      at: z.number(),
      commentId: z.string(),
      url: z.string(),
    }),
    z.object({ kind: z.literal('request-unposted'), code: z.string() }),
    /** The agent writes on the place with this id, or with `*` asks a question, after the batch `seq` of that run. */
    z.object({ kind: z.literal('replied'), placeId: z.string(), epoch: z.string(), seq: z.number() }),
    proposedSchema.extend({ kind: z.literal('proposed') }),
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

/** What the event says that the work item was called, and when. */
export function sightingIn(event: InboxEvent): { item: WorkItem; at: number } | undefined {
  if (event.type === 'operator') return event.found && { item: event.found.item, at: event.at - 1000 };
  if (!('item' in event)) return undefined;
  // A pull request's event may carry an old copy of its issue, so that only ever fills a blank record.
  return event.delivers ? { item: event.delivers, at: -1 } : event;
}
