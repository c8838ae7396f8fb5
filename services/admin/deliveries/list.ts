import type { DeliveryView } from '../../../libs/api/diagnosis.ts';
import { type FailureCause, HOLD_EXPLANATIONS, type Message } from '../../../libs/domain/message.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import { type SetAside, setAsideTable } from '../../../libs/queue/set-aside.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Store } from '../../../libs/store/store.ts';
import { isoTime } from '../api.ts';
import { readSession, readSessions, type SessionFacts, sessionOf } from '../sessions/facts.ts';

const EXCERPT_CHARACTERS = 200;

export const OVER_BUDGET = 'the work item is paused at a limit of its budget';

const CAUSE_EXPLANATIONS: Record<FailureCause, string> = {
  checkout: 'the checkout could not be made',
  spawn: 'the agent could not be started',
  occupied: 'something else holds its tmux session',
  delivery: 'the agent did not take it',
};

/** What has not arrived: in sessions, and set aside, oldest first. */
interface Undelivered {
  sessions: SessionFacts[];
  setAside: DeliveryView[];
}

/** Of one work item, or of all. With `routed`, a linked pull request stands for the work item that gets its events. */
export async function readUndelivered(
  context: ServiceContext,
  ref: string | undefined,
  scope: 'own' | 'routed',
): Promise<Undelivered> {
  const { store, config } = context;
  const entries = await readSetAside(store);
  if (ref === undefined) {
    const itemIds = await Promise.all([store.records.ids('open'), store.records.ids('given-up')]);
    const sessions = await readSessions(context, await store.records.getMany(itemIds.flat()));
    return { sessions, setAside: await viewSetAside(store, entries) };
  }
  const named = parseRef(ref, config());
  const ownId = await store.itemIdOf(named);
  const facts =
    scope === 'routed' ? await sessionOf(context, ref) : ownId ? await readSession(context, ownId) : undefined;
  const itemId = facts?.itemId ?? ownId;
  // What fails at a work item's first event leaves no record, so the entry's own ref counts too.
  const own = entries.filter(([, entry]) => entry.key === itemId || entry.ref?.toLowerCase() === refKey(named));
  return { sessions: facts ? [facts] : [], setAside: await viewSetAside(store, own) };
}

export async function listDeliveries(context: ServiceContext, ref?: string): Promise<DeliveryView[]> {
  const { sessions, setAside } = await readUndelivered(context, ref, 'routed');
  return [...setAside, ...sessions.flatMap(deliveriesOf)];
}

async function readSetAside(store: Store): Promise<[string, SetAside][]> {
  return [...(await setAsideTable(store).all())].sort(([, a], [, b]) => a.at - b.at);
}

export async function listSetAside(store: Store, limit: number): Promise<DeliveryView[]> {
  return viewSetAside(store, (await readSetAside(store)).slice(0, limit));
}

async function viewSetAside({ records }: Store, entries: [string, SetAside][]): Promise<DeliveryView[]> {
  const known = await records.getMany(entries.map(([, { key }]) => key));
  return entries.map(([id, { lane, key, ref, comment, author, stored, error, at }]) => {
    const item = known.get(key)?.item;
    return {
      id,
      workItem: ref ?? (item ? formatRef(item) : ''),
      link: comment?.url ?? item?.url ?? '',
      state: 'set-aside',
      reason: lane,
      explanation: 'the-loop failed while handling it',
      attempts: 1,
      lastError: error,
      heading: comment ? `Comment by ${author ?? 'an unknown author'}` : `Entry of the queue ${lane}`,
      excerpt: excerptOf(wordsIn(stored)),
      acceptedAt: isoTime(at),
    };
  });
}

/** What a person wrote, or else the entry itself, so that an operator knows what a retry would run. */
function wordsIn(stored: string): string {
  try {
    const { payload } = JSON.parse(stored);
    return String(payload.body ?? payload.text ?? JSON.stringify(payload));
  } catch {
    return stored;
  }
}

export function deliveriesOf({ ref, record, wanted, state, waiting, hold }: SessionFacts): DeliveryView[] {
  const about = ({ id, comment, heading, text, acceptedAt }: Message) => ({
    id,
    workItem: ref,
    link: comment?.url ?? record.item.url,
    heading,
    excerpt: excerptOf(text),
    acceptedAt: isoTime(acceptedAt),
  });
  const givenUp = record.givenUp.map(
    ({ message, cause, attempts, error }): DeliveryView => ({
      ...about(message),
      state: 'given-up',
      reason: cause,
      isSessionClosed: wanted.status === 'closed' || undefined,
      explanation: CAUSE_EXPLANATIONS[cause],
      attempts,
      lastError: error,
    }),
  );
  const held = waiting.map((message, position): DeliveryView => {
    const isPaused = message.ordinal > (wanted.heldAfter ?? Number.POSITIVE_INFINITY);
    // A runner's `paused` is out of date for a message that the record lets through.
    const reason = isPaused ? 'paused' : hold?.reason === 'paused' ? undefined : hold?.reason;
    const failure = position < Math.max(state?.batch?.size ?? 0, 1) ? state?.failure : undefined;
    const explanation = reason ? HOLD_EXPLANATIONS[reason] : 'it is on its way';
    return {
      ...about(message),
      state: 'waiting',
      reason: reason ?? 'queued',
      explanation: isPaused && wanted.isOverBudget ? OVER_BUDGET : explanation,
      attempts: failure?.attempts ?? 0,
      lastError: failure?.error ?? null,
    };
  });
  return [...givenUp, ...held];
}

function excerptOf(text: string): string {
  const start = text.slice(0, 4 * EXCERPT_CHARACTERS);
  const characters = [...start.replace(/\s+/g, ' ').trim()];
  return characters.slice(0, EXCERPT_CHARACTERS).join('') + (characters.length > EXCERPT_CHARACTERS ? '…' : '');
}
