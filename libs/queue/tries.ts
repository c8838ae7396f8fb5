import { z } from 'zod';
import { FORMAT_VERSION, formatVersionSchema } from '../domain/format.ts';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';

const triesSchema = z.object({
  count: z.number().int(),
  v: formatVersionSchema,
  notBefore: z.number(),
  /** The ticket has been told of the wait. */
  told: z.boolean().optional(),
});

/** How often a queued entry has been tried, and when it may be tried again. */
export type Tries = z.infer<typeof triesSchema>;

const LONGEST_BACKOFF_MS = 300_000;

export function triesTable(store: Store): Table<Tries> {
  return new Table(store.redis, keys.tries, triesSchema);
}

export function tried(count: number, notBefore: number): Tries {
  return { count, v: FORMAT_VERSION, notBefore };
}

/** The pause after the given number of failures: it starts at `routing.retryDelaySeconds` and doubles. */
export function backoffMs(firstDelaySeconds: number, failures: number): number {
  const first = firstDelaySeconds * 1000;
  return Math.min(first * 2 ** (failures - 1), Math.max(first, LONGEST_BACKOFF_MS));
}
