import { hasOpenSession, type WorkItemRecord } from '../domain/record.ts';
import { type Place, type Ref, workItemId } from '../domain/work-item.ts';
import type { Store } from './store.ts';

/** The work item that the dispatcher has linked a pull request to. */
export async function linkedRecord(store: Store, pull: Place): Promise<WorkItemRecord | undefined> {
  const itemId = await store.links.get(workItemId(pull));
  return itemId === undefined ? undefined : store.records.get(itemId);
}

export async function recordOf(store: Store, ref: Ref): Promise<WorkItemRecord | undefined> {
  const itemId = await store.itemIdOf(ref);
  return itemId === undefined ? undefined : store.records.get(itemId);
}

/** An open session that has to do with this place: its own, its link's, or one of `issues`. */
export async function findSession(
  store: Store,
  place: Place,
  issues: readonly Ref[] = [],
): Promise<WorkItemRecord | undefined> {
  const known = await Promise.all([store.records.get(workItemId(place)), linkedRecord(store, place)]);
  const found = known.find(hasOpenSession);
  if (found) return found;
  const named = await Promise.all(issues.map((issue) => recordOf(store, issue)));
  return named.find((record) => hasOpenSession(record) && record.item.kind === 'issue');
}
