import type { WantedSession, WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { type Place, workItemId } from '../../../libs/domain/work-item.ts';
import { keys } from '../../../libs/store/keys.ts';
import type { Store } from '../../../libs/store/store.ts';

export function hasOpenSession(
  record: WorkItemRecord | undefined,
): record is WorkItemRecord & { session: WantedSession } {
  return record?.session !== undefined && record.session.status !== 'closed';
}

export async function linkedRecord(store: Store, pull: Place): Promise<WorkItemRecord | undefined> {
  const itemId = await store.redis.hget(keys.links, workItemId(pull));
  return itemId === null ? undefined : store.records.get(itemId);
}

/** The open session that hears of this place: its own, its stored link's, or the first among `issues`. */
export async function findSession(
  store: Store,
  place: Place,
  issues: readonly Ref[] = [],
): Promise<WorkItemRecord | undefined> {
  const known = await Promise.all([store.records.get(workItemId(place)), linkedRecord(store, place)]);
  const found = known.find(hasOpenSession);
  if (found) return found;
  for (const issue of issues) {
    const itemId = await store.itemIdOf(issue);
    const record = itemId === undefined ? undefined : await store.records.get(itemId);
    if (hasOpenSession(record) && record.item.kind === 'issue') return record;
  }
  return undefined;
}
