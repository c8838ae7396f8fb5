import type { Ref } from '../domain/work-item.ts';
import { parseRef } from '../platform/refs.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';

export interface Damaged {
  itemId: string;
  named: Ref;
}

const CHECKED_AT_ONCE = 100;

function tablesOf({
  records,
  sessions,
  briefings,
  slots,
}: Store): Pick<Store['slots'], 'unreadableIds' | 'checkSome'>[] {
  return [records, sessions, briefings, slots];
}

/** The work items of which something stored cannot be read. It reads everything. */
export async function listDamaged(store: Store): Promise<Damaged[]> {
  return withNames(store, (await Promise.all(tablesOf(store).map((table) => table.unreadableIds()))).flat());
}

/** At a fixed cost: those that any service has met, and those among the next few of each table. */
export async function listKnownDamaged(store: Store): Promise<Damaged[]> {
  const noted = await store.redis.smembers(keys.damaged);
  const found = await Promise.all(
    tablesOf(store).flatMap((table) => [table.unreadableIds(noted), table.checkSome(CHECKED_AT_ONCE)]),
  );
  const mended = noted.filter((itemId) => !found.flat().includes(itemId));
  if (mended.length > 0) await store.write((transaction) => transaction.add('SREM', keys.damaged, ...mended));
  return withNames(store, found.flat());
}

async function withNames(store: Store, itemIds: string[]): Promise<Damaged[]> {
  const ids = new Set(itemIds);
  if (ids.size === 0) return [];
  const names = new Map([...(await store.refs.all())].map(([ref, itemId]) => [itemId, ref]));
  return [...names].flatMap(([itemId, ref]) => (ids.has(itemId) ? { itemId, named: parseRef(ref) } : []));
}
