import { hasOpenSession, type WorkItemRecord } from '../domain/record.ts';
import { type Place, type Ref, workItemId } from '../domain/work-item.ts';
import type { Store } from './store.ts';
import { ifUnreadable } from './table.ts';

/** The events of a work item whose record is damaged are set aside at its inbox, so those on the way need not wait. */
export function readableRecord({ records }: Store, itemId: string): Promise<WorkItemRecord | undefined> {
  return records.get(itemId).catch(ifUnreadable(undefined));
}

/** The work item that the dispatcher has linked a pull request to. */
export async function linkedRecord(store: Store, pull: Place): Promise<WorkItemRecord | undefined> {
  const itemId = await store.links.get(workItemId(pull));
  return itemId === undefined ? undefined : readableRecord(store, itemId);
}

export async function recordOf(store: Store, ref: Ref): Promise<WorkItemRecord | undefined> {
  const itemId = await store.itemIdOf(ref);
  return itemId === undefined ? undefined : readableRecord(store, itemId);
}

/** An open session that has to do with this place: its own, its link's, or one of `issues`. */
export async function findSession(
  store: Store,
  place: Place,
  issues: readonly Ref[] = [],
): Promise<WorkItemRecord | undefined> {
  const known = await Promise.all([readableRecord(store, workItemId(place)), linkedRecord(store, place)]);
  const found = known.find(hasOpenSession);
  if (found) return found;
  const named = await Promise.all(issues.map((issue) => recordOf(store, issue)));
  return named.find((record) => hasOpenSession(record) && record.item.kind === 'issue');
}
