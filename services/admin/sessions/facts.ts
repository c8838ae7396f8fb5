import { isBeating } from '../../../libs/domain/heartbeat.ts';
import type { HoldReason, Message } from '../../../libs/domain/message.ts';
import type { WantedSession, WorkItemRecord } from '../../../libs/domain/record.ts';
import { type SessionSummary, summaryOf } from '../../../libs/domain/session-state.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Store } from '../../../libs/store/store.ts';
import { ApiError, byRef } from '../api.ts';
import { askRunner } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { findWorkItem } from '../work-items/find.ts';

/** All that Redis holds of one session. */
export interface SessionFacts {
  itemId: string;
  ref: string;
  record: WorkItemRecord;
  wanted: WantedSession;
  state: SessionSummary | undefined;
  /** Undelivered, in order, without those that will be discarded. */
  waiting: Message[];
  hold: { reason: HoldReason; since: number } | undefined;
  isRunnerAway: boolean;
}

const WHOLE_OUTBOX = 100_000;

/** The sessions of these records, sorted by ref. */
export async function readSessions(
  { store, lanes }: ServiceContext,
  records: ReadonlyMap<string, WorkItemRecord>,
): Promise<SessionFacts[]> {
  const started = [...records.keys()].filter((itemId) => records.get(itemId)?.session);
  const [states, heartbeats] = await Promise.all([readStates(store, started), store.heartbeats.all()]);
  const present = new Set([...heartbeats.values()].flatMap((beat) => (isBeating(beat, Date.now()) ? beat.runner : [])));

  async function gather([itemId, record]: [string, WorkItemRecord]): Promise<SessionFacts | never[]> {
    const { session: wanted, generation } = record;
    const stored = states.get(itemId);
    // The runner has answered the reset, and the dispatcher is about to hear of it.
    if (!wanted || (wanted.closing?.reason === 'reset' && stored?.closedFor === wanted.closing.at)) return [];

    const state = stored?.generation === generation ? stored : undefined;
    const entries = wanted.status === 'closed' ? [] : await lanes.outbox(wanted.runner).list(itemId, WHOLE_OUTBOX);
    const waiting = entries
      .map(({ payload }) => payload)
      .filter((message) => message.generation === generation && !wanted.dropped?.includes(message.id));
    const isRunnerAway = !present.has(wanted.runner);
    const [head] = waiting;
    const hold = isRunnerAway && head ? ({ reason: 'runner-away', since: head.acceptedAt } as const) : state?.hold;
    return { itemId, ref: formatRef(record.item), record, wanted, state, waiting, hold, isRunnerAway };
  }

  return (await Promise.all([...records].map(gather))).flat().sort(byRef);
}

export async function readSession(context: ServiceContext, itemId: string): Promise<SessionFacts | undefined> {
  return (await readSessions(context, await context.store.records.getMany([itemId])))[0];
}

/** As the runners last wrote them, which may be for a work item's earlier session. */
export async function readStates(store: Store, itemIds: string[]): Promise<Map<string, SessionSummary>> {
  return new Map([...(await store.sessions.getMany(itemIds))].map(([itemId, state]) => [itemId, summaryOf(state)]));
}

/** Its own open session comes first, as it does for its events. A linked pull request may have no record. */
export async function sessionOf(context: ServiceContext, ref: string): Promise<SessionFacts | undefined> {
  const { store } = context;
  const named = parseRef(ref, context.config());
  const itemId = await store.itemIdOf(named);
  const own = itemId ? await readSession(context, itemId) : undefined;
  if (own && (own.wanted.status !== 'closed' || own.record.item.kind === 'issue')) return own;
  // A link is kept under the repository's id, which a ref does not tell, so only the number narrows the search.
  const links = new Map([...(await store.links.all())].filter(([pullId]) => pullId.endsWith(`#${named.number}`)));
  const pulls = [...(await store.records.getMany([...links.values()])).values()].flatMap(({ pulls = [] }) => pulls);
  const pull = pulls.find(({ place }) => refKey(place) === refKey(named));
  const ownerId = pull && links.get(workItemId(pull.place));
  return (ownerId && (await readSession(context, ownerId))) || own;
}

/** The session that a request names. */
export async function findSession(
  context: ServiceContext,
  { caller, query }: { caller: Caller; query: { ref?: string } },
): Promise<SessionFacts> {
  const known = caller.role === 'operator' && query.ref !== undefined && (await sessionOf(context, query.ref));
  if (known) return known;
  const { itemId, ref } = await findWorkItem(context, query.ref, caller);
  const facts = await readSession(context, itemId);
  if (!facts) throw new ApiError(404, `${ref} has no session`);
  return facts;
}

/** What removing the session's checkout would lose. `unknown` when its runner has not answered. */
export async function unsavedWork(
  context: ServiceContext,
  { itemId, state, isRunnerAway }: Pick<SessionFacts, 'itemId' | 'state'> & { isRunnerAway?: boolean },
): Promise<string[] | 'unknown'> {
  if (!state?.checkout) return [];
  const answer = !isRunnerAway && (await askRunner(context, state.runner, { kind: 'unsaved-work', itemId }));
  return answer ? (answer.lines ?? []) : 'unknown';
}
