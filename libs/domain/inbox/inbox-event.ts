import { z } from 'zod';
import { choreEventSchema } from './chore-events.ts';
import { githubEventSchemas } from './github-events.ts';
import { operatorEventSchema } from './operator-events.ts';
import { processEventSchema } from './process-events.ts';
import { runnerEventSchema } from './runner-events.ts';

/** Everything that can change a work item enters through its inbox, so nothing races. */
export const inboxEventSchema = z.discriminatedUnion('type', [
  ...githubEventSchemas,
  runnerEventSchema,
  choreEventSchema,
  operatorEventSchema,
  processEventSchema,
  /** The dispatcher's version, sent to work items that another version gave up on. */
  z.object({ type: z.literal('upgrade'), version: z.string() }),
]);
export type InboxEvent = z.infer<typeof inboxEventSchema>;
