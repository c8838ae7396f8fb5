import { z } from 'zod';
import { settingsFor } from '../config/settings.ts';
import { mayBeAuthorized } from '../domain/hearing.ts';
import { actorSchema, commentLinkSchema, placeSchema, workItemId } from '../domain/work-item.ts';
import { auditEvent, traceFields } from '../event-log/audit-event.ts';
import { formatRef } from '../platform/refs.ts';
import { PLATFORMS } from '../platform/registry.ts';
import type { ServiceContext } from '../runtime/service.ts';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, versionOf } from '../store/transaction.ts';
import { isMarked } from '../text/marker.ts';
import { parseJson } from '../text/parse-json.ts';
import type { Lane, StoredEntry } from './lane.ts';
import type { Lanes } from './lanes.ts';

const setAsideSchema = z.object({
  lane: z.string(),
  runner: z.string().optional(),
  key: z.string(),
  /** The entry, exactly as it was queued. */
  stored: z.string(),
  at: z.number(),
  error: z.string(),
  /** What could still be made out of it. */
  ref: z.string().optional(),
  comment: commentLinkSchema.optional(),
  author: z.string().optional(),
  /** Where its author has been told that it is kept. */
  toldAt: placeSchema.optional(),
});
/** A queued entry that could not be read or decided. */
export type SetAside = z.infer<typeof setAsideSchema>;

const ifThere = <Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> => schema.optional().catch(undefined);
const knownPlace = ifThere(placeSchema.extend({ provider: z.enum(PLATFORMS.map(({ name }) => name)) }));

/** An event names its `item` and `actor`, and a message its `place` and `author`. */
const remainsSchema = z.object({
  /** The id under which it was set aside before. */
  replayOf: ifThere(z.string()),
  payload: z.object({
    item: knownPlace,
    place: knownPlace,
    actor: ifThere(actorSchema),
    author: ifThere(actorSchema),
    comment: ifThere(commentLinkSchema),
    body: ifThere(z.string()),
  }),
});

export function setAsideTable({ redis }: Store): Table<SetAside> {
  return new Table(redis, keys.setAside, setAsideSchema);
}

/** Keeps an entry for an operator, and tells whoever wrote it. The caller takes it off its lane. */
export function setAside(
  { store, lanes, audit, config }: ServiceContext,
  transaction: Transaction,
  { lane, key, entry, error }: { lane: Lane<unknown>; key: string; entry: StoredEntry; error: string },
): void {
  const { replayOf, payload } = parseJson(remainsSchema, entry.stored) ?? {};
  const id = replayOf ?? entry.version.slice(0, 12);
  const { item, place = item, actor, author = actor, comment, body = '' } = payload ?? {};
  const ref = place && formatRef(place);
  const about = { lane: lane.name, runner: lane.runner, key, ref, comment, author: author?.login };
  // Telling of one of our own comments could go on for ever.
  const isHeard = place && !isMarked(body) && mayBeAuthorized(author, settingsFor(config(), place).authorizedUsers);
  const toldAt = isHeard ? place : undefined;
  setAsideTable(store).put(transaction, id, { ...about, toldAt, stored: entry.stored, at: Date.now(), error });
  const fields = { ...traceFields({ comment }), work_item: ref, entry_id: id, error, will_retry: false };
  audit.within(transaction, auditEvent('dispatch.error', fields));
  if (!ref || !isHeard || !comment || replayOf) return;
  lanes.notices.append(transaction, workItemId(place), { ref, place, content: { kind: 'set-aside', comment, id } });
}

export type Replay = { outcome: 'queued' | 'not-found' } | { outcome: 'unreadable'; error: string };

/** Puts an entry back, at the end of its lane. If it fails again, it is set aside again, and its author is not told twice. */
export async function replaySetAside(
  { store, lanes, audit }: ServiceContext,
  id: string,
  actor: string,
): Promise<Replay> {
  const table = setAsideTable(store);
  const found = await table.getVersioned(id);
  if (!found) return { outcome: 'not-found' };
  const { key, stored, ref, comment } = found.value;
  const lane = laneOf(lanes, found.value);
  const entry = lane?.read({ stored, version: versionOf(stored) }) ?? { error: 'its queue is not known' };
  if ('error' in entry) return { outcome: 'unreadable', error: entry.error };
  const transaction = store.transaction();
  table.expect(transaction, id, found.version);
  table.remove(transaction, id);
  lane?.appendStored(transaction, key, JSON.stringify({ ...JSON.parse(stored), replayOf: id }));
  audit.within(transaction, auditEvent('delivery.retried', { ...traceFields({ comment }), work_item: ref, actor }));
  return { outcome: (await transaction.commit()) === 'committed' ? 'queued' : 'not-found' };
}

export async function dropSetAside(
  { store, lanes, audit }: ServiceContext,
  id: string,
  actor: string,
): Promise<'dropped' | 'not-found'> {
  const table = setAsideTable(store);
  const found = await table.get(id);
  if (!found) return 'not-found';
  await store.write((transaction) => {
    table.remove(transaction, id);
    const fields = { ...traceFields(found), work_item: found.ref, message_id: id, actor };
    audit.within(transaction, auditEvent('delivery.drop_requested', fields));
    const { ref, comment, toldAt: place } = found;
    if (!ref || !comment || !place) return;
    const body = `An operator dropped [this comment](${comment.url}), so it was not delivered to the agent and is no longer kept.`;
    lanes.notices.append(transaction, workItemId(place), {
      ref,
      place,
      content: { kind: 'report', topic: 'dropped', body },
    });
  });
  return 'dropped';
}

function laneOf(lanes: Lanes, { lane, runner = '' }: SetAside): Lane<unknown> | undefined {
  const found = lanes[lane as keyof Lanes];
  return typeof found === 'function' ? found(runner) : found;
}
