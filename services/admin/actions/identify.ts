import type { FoundTicket } from '../../../libs/domain/inbox/operator-events.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { lookUpTicket } from '../look-up-ticket.ts';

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
