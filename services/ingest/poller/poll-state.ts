import { z } from 'zod';
import { keys } from '../../../libs/store/keys.ts';
import type { Store } from '../../../libs/store/store.ts';
import { Table } from '../../../libs/store/table.ts';
import { repositorySchema } from '../payloads/objects.ts';

const cursorSchema = z.object({
  etag: z.string().optional(),
  /** The newest time in the listing, by GitHub's clock. */
  at: z.number(),
  /** The entries in the overlap before `at` that have been dealt with. */
  known: z.array(z.string()),
});
export type Cursor = z.infer<typeof cursorSchema>;

const pollStateSchema = z.object({
  repository: repositorySchema,
  cursors: z.record(z.string(), cursorSchema),
  firstSeenAt: z.number(),
  sweptAt: z.number(),
  /** Starts written since then have been looked for. */
  startsFrom: z.number(),
  /** The imported sessions whose threads have been read. */
  caughtUp: z.array(z.string()),
  /** The watched items that have been reported as deleted or moved. */
  gone: z.array(z.number()).default([]),
  /** Something has changed since the watched items were last counted. */
  isRollCallOwed: z.boolean().default(false),
  texts: z.array(z.object({ number: z.number(), body: z.string(), at: z.number() })).default([]),
});
export type PollState = z.infer<typeof pollStateSchema>;

export function pollStates(store: Store): Table<PollState> {
  return new Table(store.redis, keys.polls, pollStateSchema);
}
