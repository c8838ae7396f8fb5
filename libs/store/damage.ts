import type { Ref } from '../domain/work-item.ts';
import { parseRef } from '../platform/refs.ts';
import type { Store } from './store.ts';

export interface Damaged {
  itemId: string;
  named: Ref;
}

/** The work items of which something stored cannot be read. */
export async function listDamaged(store: Store): Promise<Damaged[]> {
  const tables = [store.records, store.sessions, store.briefings, store.slots];
  const ids = new Set((await Promise.all(tables.map((table) => table.unreadableIds()))).flat());
  if (ids.size === 0) return [];
  const names = new Map([...(await store.refs.all())].map(([ref, itemId]) => [itemId, ref]));
  return [...names].flatMap(([itemId, ref]) => (ids.has(itemId) ? { itemId, named: parseRef(ref) } : []));
}
