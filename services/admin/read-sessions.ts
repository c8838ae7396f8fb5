import { z } from 'zod';
import { isBeating } from '../../libs/domain/heartbeat.ts';
import type { HoldReason, Message } from '../../libs/domain/message.ts';
import { recordSchema, type WantedSession, type WorkItemRecord } from '../../libs/domain/record.ts';
import type { SessionState } from '../../libs/domain/session-state.ts';
import { formatRef } from '../../libs/platform/refs.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import type { Store } from '../../libs/store/store.ts';

/** All that Redis holds of one session. */
export interface SessionFacts {
  itemId: string;
  ref: string;
  record: WorkItemRecord;
  wanted: WantedSession;
  state: SessionState | undefined;
  /** Undelivered, in order, without those that will be discarded. */
  waiting: Message[];
  hold: { reason: HoldReason; since: number } | undefined;
  isRunnerAway: boolean;
}

const WHOLE_OUTBOX = 100_000;

// Most records have no session. Picking inside Redis spares sending and parsing them.
const SCAN_STARTED = `
local page, found = redis.call('HSCAN', KEYS[1], ARGV[1], 'COUNT', 1000), {}
for at = 2, #page[2], 2 do
  local record = page[2][at]
  if string.find(record, '"session":{', 1, true) or string.find(record, '"command":"start"', 1, true) then
    found[#found + 1] = { page[2][at - 1], record }
  end
end
return { page[1], found }`;
const pageSchema = z.tuple([z.string(), z.array(z.tuple([z.string(), z.string()]))]);

/** The records that have a session or a stored start, by work item id. */
export async function startedRecords({ redis, records }: Store): Promise<Map<string, WorkItemRecord>> {
  const found = new Map<string, WorkItemRecord>();
  let cursor = '0';
  do {
    const [next, page] = pageSchema.parse(await redis.eval(SCAN_STARTED, 1, records.key, cursor));
    for (const [itemId, stored] of page) found.set(itemId, recordSchema.parse(JSON.parse(stored)));
    cursor = next;
  } while (cursor !== '0');
  return found;
}

/** The sessions of these records, or of all, sorted by ref. */
export async function readSessions(
  context: ServiceContext,
  records?: Iterable<[string, WorkItemRecord]>,
): Promise<SessionFacts[]> {
  const runners = await liveRunners(context.store);
  const chosen = [...(records ?? (await startedRecords(context.store)))];
  const sessions = await Promise.all(chosen.map(([itemId, record]) => gather(context, itemId, record, runners)));
  const { compare } = new Intl.Collator('en', { numeric: true });
  return sessions.filter((facts) => facts !== undefined).sort((a, b) => compare(a.ref, b.ref));
}

export async function readSession(context: ServiceContext, itemId: string): Promise<SessionFacts | undefined> {
  const record = await context.store.records.get(itemId);
  return record && gather(context, itemId, record, await liveRunners(context.store));
}

async function liveRunners(store: Store): Promise<Set<string | undefined>> {
  const heartbeats = [...(await store.heartbeats.all()).values()];
  return new Set(heartbeats.filter((beat) => isBeating(beat, Date.now())).map(({ runner }) => runner));
}

async function gather(
  { store, lanes }: ServiceContext,
  itemId: string,
  record: WorkItemRecord,
  runners: Set<string | undefined>,
): Promise<SessionFacts | undefined> {
  const { session: wanted, generation } = record;
  if (!wanted) return undefined;
  const [stored, entries] = await Promise.all([
    store.sessions.get(itemId),
    wanted.status === 'closed' ? [] : lanes.outbox(wanted.runner).peek(itemId, WHOLE_OUTBOX),
  ]);
  // The runner has answered the reset, and the dispatcher is about to hear of it.
  if (wanted.closing?.reason === 'reset' && stored?.closedFor === wanted.closing.at) return undefined;

  const state = stored?.generation === generation ? stored : undefined;
  const waiting = entries
    .map(({ payload }) => payload)
    .filter((message) => message.generation === generation && !wanted.dropped?.includes(message.id));
  const isRunnerAway = !runners.has(wanted.runner);
  const [head] = waiting;
  const hold = isRunnerAway && head ? ({ reason: 'runner-away', since: head.acceptedAt } as const) : state?.hold;
  return { itemId, ref: formatRef(record.item), record, wanted, state, waiting, hold, isRunnerAway };
}
