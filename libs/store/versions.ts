import { z } from 'zod';
import { type Version, versionSchema } from '../domain/versions.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

/** An older comment's edit is passed on without a comparison. */
const KEPT = 100;
const entrySchema = z.tuple([z.string(), versionSchema]);

/** By node id. */
export async function readVersions({ redis }: Store, itemId: string): Promise<Record<string, Version>> {
  const stored = await redis.lrange(keys.versions(itemId), 0, -1);
  return Object.fromEntries(stored.map((entry) => entrySchema.parse(JSON.parse(entry))));
}

export function addVersion(transaction: Transaction, itemId: string, nodeId: string, version: Version): void {
  const key = keys.versions(itemId);
  transaction.add('RPUSH', key, JSON.stringify([nodeId, version])).add('LTRIM', key, -KEPT, -1);
}

export function clearVersions(transaction: Transaction, itemId: string): void {
  transaction.add('DEL', keys.versions(itemId));
}
