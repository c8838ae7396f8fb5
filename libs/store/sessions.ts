import { type ThreadEntry, threadEntrySchema } from '../domain/message.ts';
import { hashToken } from '../runtime/handshake.ts';
import { parseJson } from '../text/parse-json.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

// The latest delivered messages of a work item, from which a lost conversation is retold.

export const HISTORY_LENGTH = 50;

export async function readHistory({ redis }: Store, itemId: string): Promise<ThreadEntry[]> {
  const history = await redis.lrange(keys.history(itemId), 0, -1);
  // The ticket still has an entry that is unreadable here.
  return history.flatMap((stored) => parseJson(threadEntrySchema, stored) ?? []);
}

export function addToHistory(transaction: Transaction, itemId: string, entries: ThreadEntry[]): void {
  transaction.add(
    'RPUSH',
    keys.history(itemId),
    ...entries.slice(-HISTORY_LENGTH).map((entry) => JSON.stringify(entry)),
  );
  transaction.add('LTRIM', keys.history(itemId), -HISTORY_LENGTH, -1);
}

export function clearHistory(transaction: Transaction, itemId: string): void {
  transaction.add('DEL', keys.history(itemId));
}

export function itemIdOfToken({ tokens }: Store, token: string): Promise<string | undefined> {
  return tokens.get(hashToken(token));
}
