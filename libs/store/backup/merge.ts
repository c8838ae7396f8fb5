import { z } from 'zod';
import { type Message, messageSchema } from '../../domain/message.ts';
import {
  hasOpenSession,
  lastWritten,
  type OpenRecord,
  recordSchema,
  type WorkItemRecord,
} from '../../domain/record.ts';
import { agentOf, batchOf, isReachable, type SessionState, sessionStateSchema } from '../../domain/session-state.ts';
import type { WorkItem } from '../../domain/work-item.ts';
import { parseJson } from '../../text/parse-json.ts';
import { keys } from '../keys.ts';
import { Draft } from './draft.ts';
import type { Snapshot } from './snapshot.ts';

// A backup takes Redis back in time, and the agents do not go with it. This works out data that is true of both.

/** What the event log says has happened since the backup. */
export interface Since {
  /** Of what was delivered, given up or dropped by an operator. */
  messageIds: Set<string>;
  /** Of the comments among those. */
  nodeIds: Set<string>;
  /** Whether another session has begun. */
  hasRestarted(record: WorkItemRecord): boolean;
}

export interface Merged {
  data: Snapshot;
  /** Every readable record. They are to be written through their table, which keeps the indexes. */
  records: Map<string, WorkItemRecord>;
  /** By id, the work items whose session has begun or ended since the backup. */
  kept: Map<string, WorkItem>;
  /** Node ids of the comments that are queued in `data`, which the poller must not bring again. */
  queued: string[];
}

const BY_ITEM = [keys.records, keys.sessions, keys.briefings, keys.statusComments, keys.slots, keys.missed];
const TO_ITEM = [keys.refs, keys.links, keys.tmuxNames, keys.tokens];
const LANE = keys.laneList('', '').replace(/:$/, '');
const OUTBOX = keys.laneList('outbox', '');

const entrySchema = z.looseObject({ id: z.string() });
const outboxEntrySchema = entrySchema.extend({ payload: messageSchema });
const commentEntrySchema = z.object({
  payload: z.object({ type: z.literal('comment'), comment: z.object({ nodeId: z.string() }) }),
});

interface Sides {
  next: Draft;
  now: Draft;
  settled: Since;
}

export function mergeBackup(saved: Snapshot, present: Snapshot, settled: Since): Merged {
  const [next, now] = [new Draft(saved), new Draft(present)];
  const sides = { next, now, settled };
  const records = new Map<string, WorkItemRecord>();
  const [kept, owners] = [new Map<string, WorkItem>(), new Set<string>()];
  const asNow = new Set<string>();
  let hasLostNothing = false;

  for (const id of new Set([...next.hash(keys.records).keys(), ...now.hash(keys.records).keys()])) {
    const [old, current] = [next, now].map((side) => parseJson(recordSchema, side.hash(keys.records).get(id)));
    const merged = mergeItem(sides, id, old, current);
    if (merged.record) records.set(id, merged.record);
    if (merged.kept) kept.set(id, merged.kept);
    if (merged.isAsNow) asNow.add(id);
    if (merged.isSameSession) hasLostNothing = true;
    if (current?.session || hasOpenSession(old)) owners.add(id);
  }
  for (const [token, id] of next.hash(keys.tokens)) if (asNow.has(id)) next.setField(keys.tokens, token, undefined);
  // Otherwise the poller would bring old commands again, such as an approval, to a session that has moved on.
  if (hasLostNothing) next.setSorted(keys.seen, [...next.list(keys.seen), ...now.list(keys.seen)]);
  mergeUsage(sides);
  for (const key of TO_ITEM) {
    for (const [name, id] of now.hash(key)) if (owners.has(id)) next.setField(key, name, id);
  }
  const load = next.hash(keys.runnerLoad);
  load.clear();
  for (const { session } of [...records.values()].filter(hasOpenSession))
    load.set(session.runner, String(Number(load.get(session.runner) ?? 0) + 1));

  mergeLanes(sides);
  const queued = next.keysFrom(LANE).flatMap((key) => next.list(key).flatMap(nodeIdsOf));
  return { data: next.finish(), records, kept, queued };
}

interface MergedItem {
  record?: WorkItemRecord;
  /** Its session has begun or ended since the backup. */
  kept?: WorkItem;
  /** Its session's state is the present one. */
  isAsNow?: boolean;
  /** Both sides have the same open session. */
  isSameSession?: boolean;
}

function mergeItem(sides: Sides, id: string, old?: WorkItemRecord, current?: WorkItemRecord): MergedItem {
  if (hasOpenSession(old) && hasOpenSession(current) && current.session.createdAt === old.session.createdAt)
    return continueSession(sides, id, old, current);
  if (old && !sides.settled.hasRestarted(old) && (!current?.session || isAdoption(old, current)))
    return { record: hasOpenSession(old) ? restoreSession(sides, id, old) : old };
  const { item } = current ?? old ?? {};
  if (!item) return {};
  // With no record, the runner adopts the newer agent.
  keepItem(sides, id);
  const isChanged = hasOpenSession(old) || hasOpenSession(current) || old?.generation !== current?.generation;
  return { record: current, isAsNow: true, kept: isChanged && (old || current?.session) ? item : undefined };
}

/** What its agent was told, asked and allowed has happened. */
function continueSession(sides: Sides, id: string, old: OpenRecord, current: OpenRecord): MergedItem {
  const { next, now } = sides;
  const oldState = next.hash(keys.sessions).get(id);
  keepItem(sides, id);
  const isAsNow = parseJson(sessionStateSchema, now.hash(keys.sessions).get(id)) !== undefined;
  if (!isAsNow) next.setField(keys.sessions, id, oldState);
  return { record: undoOperator(old, current), isAsNow, isSameSession: true };
}

/** The backup's agent was adopted after Redis lost its data. */
function isAdoption(old: WorkItemRecord, current: WorkItemRecord): boolean {
  return hasOpenSession(old) && hasOpenSession(current) && current.session.adopt !== undefined;
}

/** An operator's pause or resume is undone, unless the ticket or a budget has had a word since. */
function undoOperator(old: OpenRecord, current: OpenRecord): WorkItemRecord {
  const [before, after] = [lastWritten(old.control), lastWritten(current.control)];
  // Times are whole seconds, so only its id tells a command from one of the same second.
  if (before?.at !== after?.at || before?.commentId !== after?.commentId || current.session.isOverBudget)
    return current;
  const { status, heldAfter, isOverBudget } = old.session;
  return { ...current, control: old.control, session: { ...current.session, status, heldAfter, isOverBudget } };
}

/** What was spent stays spent, or a restore would lift a budget. */
function mergeUsage({ next, now }: Sides): void {
  for (const key of now.keysFrom(keys.usage(''))) {
    for (const [field, value] of now.hash(key)) {
      if (!(Number(next.hash(key).get(field)) > Number(value))) next.setField(key, field, value);
    }
  }
}

function keepItem({ next, now }: Sides, id: string): void {
  for (const key of BY_ITEM) next.setField(key, id, now.hash(key).get(id));
  for (const key of [keys.history(id), keys.versions(id), OUTBOX + id]) next.setList(key, now.list(key));
}

function restoreSession({ next, now, settled }: Sides, id: string, old: OpenRecord): WorkItemRecord {
  const [oldState, liveState] = [next, now].map((side) =>
    parseJson(sessionStateSchema, side.hash(keys.sessions).get(id)),
  );
  const { approvals } = old.session;
  // An answer may have been used since, and must not count twice.
  if (approvals) approvals.requests = approvals.requests.filter(({ ruling }) => !ruling);
  const read = (side: Draft) => side.list(OUTBOX + id).flatMap((stored) => parseJson(outboxEntrySchema, stored) ?? []);
  const [before, since] = [read(next), read(now)];
  const isAgain = ({ comment }: Message): boolean =>
    comment !== undefined && since.some(({ payload }) => payload.comment?.nodeId === comment.nodeId);
  const owed = before.filter(
    ({ payload }) => payload.kind === 'start' || !(settled.messageIds.has(payload.id) || isAgain(payload)),
  );
  for (const { payload } of since) Object.assign(payload, { generation: old.generation, ordinal: ++old.lastOrdinal });
  const agent = oldState && agentOf(oldState);
  // The hook that ended this turn may have been read since, and would be waited for in vain.
  if (agent?.signals?.turn === 'running') Object.assign(agent, { mode: 'adopted', signals: undefined });
  const state = joinStates(oldState, liveState);
  if (state) {
    if (!liveState && isReachable(state) && owed[0] !== before[0]) state.batch = undefined;
    next.setField(keys.sessions, id, JSON.stringify({ ...state, generation: old.generation }));
    if (liveState) next.setField(keys.slots, id, now.hash(keys.slots).get(id));
  }
  // A batch is the first entries of its outbox.
  const inFlight = since.splice(0, (liveState && batchOf(liveState)?.size) ?? 0);
  const outbox = [...inFlight, ...owed, ...since].map((entry) => JSON.stringify(entry));
  next.setList(OUTBOX + id, outbox);
  return old;
}

/** A runner that has adopted an agent knows less of it than the backup does, but what it knows is newer. */
function joinStates(old: SessionState | undefined, live: SessionState | undefined): SessionState | undefined {
  if (!old || !live) return live ?? old;
  const [known, adopted] = [agentOf(old), agentOf(live)];
  const isUnheard = (adopted?.signals?.turn ?? 'none') === 'none';
  return {
    ...live,
    home: { ...old.home, ...live.home },
    ...(known &&
      known.epoch === adopted?.epoch &&
      isUnheard && { agent: { ...known, briefed: true, turn: undefined } }),
  };
}

/** Work that is queued on either side is done, the older first. */
function mergeLanes({ next, now, settled }: Sides): void {
  for (const key of [keys.tries, ...now.keysFrom(keys.lanePending(''))]) {
    for (const [field, value] of now.hash(key)) next.setField(key, field, value);
  }
  for (const key of new Set([...next.keysFrom(LANE), ...now.keysFrom(LANE)])) {
    if (key.startsWith(OUTBOX)) continue;
    const current = new Set(now.list(key));
    const owed = next
      .list(key)
      .filter((stored) => !current.has(stored) && !nodeIdsOf(stored).some((id) => settled.nodeIds.has(id)));
    next.setList(key, [...owed, ...current]);
    if (!['notices', 'statuses'].some((lane) => key.startsWith(keys.laneList(lane, '')))) continue;
    // It may have been posted since. After one try, the notifier looks before it posts.
    for (const { id } of owed.flatMap((stored) => parseJson(entrySchema, stored) ?? []))
      next.setField(keys.tries, id, JSON.stringify({ count: 1, notBefore: 0 }));
  }
}

function nodeIdsOf(stored: string): string[] {
  const { comment } = (parseJson(commentEntrySchema, stored) ?? parseJson(outboxEntrySchema, stored))?.payload ?? {};
  return comment ? [comment.nodeId] : [];
}
