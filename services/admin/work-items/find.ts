import type { Config } from '../../../libs/config/schema.ts';
import type { FoundTicket } from '../../../libs/domain/inbox/ticket-events.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { type Place, placeOf, type Ref, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Store } from '../../../libs/store/store.ts';
import { ApiError } from '../api.ts';
import { lookUpTicket } from '../ask.ts';
import type { Caller } from '../authenticate.ts';

const LOOK_UP_WAIT_MS = 10_000;

export interface KnownItem {
  itemId: string;
  ref: string;
  record: WorkItemRecord;
}

export async function knownItem({ records }: Store, itemId: string | undefined): Promise<KnownItem | undefined> {
  const record = itemId && (await records.get(itemId));
  return itemId && record ? { itemId, ref: formatRef(record.item), record } : undefined;
}

/** The work item that a request names. An agent may name only its own, and need not name it. */
export async function findWorkItem(
  { store, config }: ServiceContext,
  refText: string | undefined,
  caller: Caller = { role: 'operator' },
): Promise<KnownItem> {
  const ref = refText === undefined ? undefined : parseRef(refText, config());
  if (!ref && caller.role === 'operator') throw new ApiError(400, 'name the work item');
  const named = ref && (await store.itemIdOf(ref));
  if (caller.role === 'agent' && ref && named !== caller.itemId)
    throw new ApiError(403, "a session's token is good only for its own work item");
  const known = await knownItem(store, caller.role === 'agent' ? caller.itemId : named);
  if (!known) throw new ApiError(404, `the-loop knows nothing of ${ref ? formatRef(ref) : 'this work item'}`);
  return known;
}

export interface Identity {
  itemId: string;
  record?: WorkItemRecord;
  /** Lets the dispatcher make a record where it has none. */
  found?: FoundTicket;
}

/** The work item behind a ref: from our records, or else from its tracker. Undefined when neither can name it. */
export async function identify(context: ServiceContext, ref: Ref): Promise<Identity | undefined> {
  const { store } = context;
  const known = await knownItem(store, await store.itemIdOf(ref));
  if (known) return known;
  const found = await lookUpTicket(context, ref, LOOK_UP_WAIT_MS).catch(() => undefined);
  if (!found) return undefined;
  const itemId = workItemId(found.item);
  return { itemId, found, record: await store.records.get(itemId) };
}

/** One of a work item's pull requests, by number or ref. A number looks in the work item's own repository first. */
export function findLinkedPull({ item, pulls = [] }: WorkItemRecord, text: string, config?: Config): Place {
  const linked = [...(item.kind === 'pull' ? [placeOf(item)] : []), ...pulls.map(({ place }) => place)];
  const digits = /^#?(\d+)$/.exec(text.trim())?.[1];
  const wanted = digits ? { ...item, number: Number(digits) } : parseRef(text, config);
  const exact = linked.find((place) => refKey(place) === refKey(wanted));
  if (exact) return exact;
  const [elsewhere, another] = digits ? linked.filter(({ number }) => number === wanted.number) : [];
  if (elsewhere && !another) return elsewhere;
  const known = linked.map(formatRef).join(', ') || 'none';
  if (another) throw new ApiError(400, `several linked pull requests have that number; give one ref of: ${known}`);
  throw new ApiError(
    404,
    `${formatRef(wanted)} is not linked to ${formatRef(item)} (linked: ${known}); \`the-loop sessions link-pr\` links it`,
  );
}
