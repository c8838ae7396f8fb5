import { z } from 'zod';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';

const triesSchema = z.object({
  count: z.number().int(),
  notBefore: z.number(),
  /** The ticket has been told of the wait. */
  told: z.boolean().optional(),
});

/** How often a queued entry has been tried, and when it may be tried again. */
export type Tries = z.infer<typeof triesSchema>;

export function triesTable(store: Store): Table<Tries> {
  return new Table(store.redis, keys.tries, triesSchema);
}

export function tried(count: number, notBefore: number): Tries {
  return { count, notBefore };
}
