import type { WorkItemRecord } from '../../libs/domain/record.ts';
import { formatRef, parseRef } from '../../libs/platform/refs.ts';
import type { Store } from '../../libs/store/store.ts';
import { ApiError } from './api-error.ts';
import type { Caller } from './authenticate.ts';

/** The work item that a request names. An agent may name only its own, and need not name it. */
export async function findWorkItem(
  store: Store,
  caller: Caller,
  refText: string | undefined,
): Promise<{ itemId: string; record: WorkItemRecord }> {
  const ref = refText === undefined ? undefined : parseRef(refText);
  if (!ref && caller.role === 'operator') throw new ApiError(400, 'name the work item');
  const named = ref && (await store.itemIdOf(ref));
  if (caller.role === 'agent' && ref && named !== caller.itemId) {
    throw new ApiError(403, "a session's token is good only for its own work item");
  }
  const itemId = caller.role === 'agent' ? caller.itemId : named;
  const record = itemId && (await store.records.get(itemId));
  if (!itemId || !record)
    throw new ApiError(404, `the-loop knows nothing of ${ref ? formatRef(ref) : 'this work item'}`);
  return { itemId, record };
}
