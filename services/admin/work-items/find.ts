import type { FoundTicket } from '../../../libs/domain/inbox/operator-events.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { type Ref, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Store } from '../../../libs/store/store.ts';
import { ApiError } from '../api.ts';
import { lookUpTicket } from '../ask.ts';
import type { Caller } from '../authenticate.ts';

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

const LOOK_UP_WAIT_MS = 10_000;

export interface Identity {
  itemId: string;
  record?: WorkItemRecord;
  /** Lets the dispatcher make a record where it has none. */
  found?: FoundTicket;
}

/** The work item behind a ref: from our records, or else from GitHub. Undefined when neither can name it. */
export async function identify(context: ServiceContext, ref: Ref): Promise<Identity | undefined> {
  const { store } = context;
  const knownId = await store.itemIdOf(ref);
  const record = knownId && (await store.records.get(knownId));
  if (knownId && record) return { itemId: knownId, record };
  const found = await lookUpTicket(context, ref, LOOK_UP_WAIT_MS).catch(() => undefined);
  if (!found) return undefined;
  const itemId = workItemId(found.item);
  return { itemId, found, record: await store.records.get(itemId) };
}
