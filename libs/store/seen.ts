import type { AssignmentEvent, LabelEvent, StateEvent, TicketEvent } from '../domain/inbox/ticket-events.ts';
import { digestOf } from '../domain/versions.ts';
import { repositoryOf, workItemId } from '../domain/work-item.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

// The dedupe keys of accepted events. Each is scored no earlier than its event, so once old keys have expired,
// refusing all that is no later than the newest of them lets none back in.

/** A comment is known by its node id, however it arrives. */
export function acceptedKey(host: string, nodeId: string): string {
  return `${host}/${nodeId}`;
}

/** A review's parts are fetched together, so a part may have gone to the agent before it was accepted by itself. */
export function routedKey(host: string, nodeId: string): string {
  return `${acceptedKey(host, nodeId)}/routed`;
}

/** Those of the keys that have been seen. */
export async function readSeen({ redis }: Store, dedupeKeys: readonly string[]): Promise<Set<string>> {
  const scores = await Promise.all(dedupeKeys.map((key) => redis.zscore(keys.seen, key)));
  return new Set(dedupeKeys.filter((_key, index) => scores[index] !== null));
}

export function markSeen(transaction: Transaction, key: string, happenedAt: number): void {
  transaction.add('ZADD', keys.seen, Math.max(Date.now(), happenedAt), key);
}

function keysOfComments(host: string, nodeIds: readonly string[]): string[] {
  return nodeIds.flatMap((nodeId) => [acceptedKey(host, nodeId), routedKey(host, nodeId)]);
}

export function markHandled(transaction: Transaction, host: string, nodeIds: readonly string[]): void {
  for (const key of keysOfComments(host, nodeIds)) markSeen(transaction, key, 0);
}

/** Marks comments that something else has dealt with, and returns how many were new to us. */
export async function markSettled(store: Store, host: string, nodeIds: readonly string[]): Promise<number> {
  const all = keysOfComments(host, nodeIds);
  const seen = await readSeen(store, all);
  const unseen = all.filter((key) => !seen.has(key));
  await store.write((transaction) => {
    for (const key of unseen) markSeen(transaction, key, 0);
  });
  return unseen.length;
}

export function markHeardOf(transaction: Transaction, itemId: string): void {
  transaction.add('HSETNX', keys.heardSince, repositoryOf(itemId), Date.now());
}

/** A record that goes may have been a tombstone, which was all that kept an old start from running. */
export function markRecordForgotten(transaction: Transaction, itemId: string): void {
  transaction.add('HSET', keys.heardSince, repositoryOf(itemId), 0);
}

/** The time up to which a work item's keys may have expired. A repository first heard of after that has lost none. */
export async function readForgottenThrough({ redis }: Store, itemId: string): Promise<number> {
  const [through, heardSince] = await Promise.all([
    redis.get(keys.forgottenThrough),
    redis.hget(keys.heardSince, repositoryOf(itemId)),
  ]);
  return Number(heardSince) > Number(through) ? 0 : Number(through);
}

export async function expireSeen({ redis, write }: Store, cutoff: number): Promise<void> {
  const [newest] = await redis.zrevrangebyscore(keys.seen, cutoff, '-inf', 'LIMIT', 0, 1);
  const through = newest && (await redis.zscore(keys.seen, newest));
  if (!through) return;
  const latest = Math.max(Number(through), Number(await redis.get(keys.forgottenThrough)));
  await write((transaction) =>
    transaction.add('SET', keys.forgottenThrough, latest).add('ZREMRANGEBYSCORE', keys.seen, '-inf', through),
  );
}

function dedupeKey(event: TicketEvent): string {
  if (event.type === 'comment') return acceptedKey(event.item.host, event.comment.nodeId);
  if (event.type === 'comment-edit')
    return `${acceptedKey(event.item.host, event.comment.nodeId)}/${event.at}/${event.isDeleted ? '' : digestOf(event.body)}`;
  return `${workItemId(event.item)}/${event.origin.deliveryId}/${event.origin.action}/${event.at}`;
}

/** A webhook does not name the event that the poller lists, so the poller knows it by what changed and when. */
function changeKey(event: LabelEvent | StateEvent | AssignmentEvent): string {
  if (event.type === 'assignment') return `${workItemId(event.item)}/assigned:${event.assignee.id}/${event.at}`;
  const change = event.type === 'label' ? `${event.present}:${event.label}` : event.change.replace('merged', 'closed');
  return `${workItemId(event.item)}/${change}/${event.at}`;
}

function isChange(event: TicketEvent): event is LabelEvent | StateEvent | AssignmentEvent {
  return event.type === 'assignment' || event.type === 'label' || event.type === 'state';
}

/** An event is a repeat if any of these has been seen. Labels and closes are state, so one that slips by is harmless. */
export function repeatKeys(event: TicketEvent): string[] {
  return isChange(event) && event.origin.source === 'poll' ? [dedupeKey(event), changeKey(event)] : [dedupeKey(event)];
}

/** The event counts as seen exactly when the transaction commits, which it does not if this is a repeat. */
export function acceptOnce(transaction: Transaction, event: TicketEvent): void {
  for (const key of repeatKeys(event)) transaction.expect('ZSCORE', keys.seen, key, undefined);
  markHeardOf(transaction, workItemId(event.item));
  markSeen(transaction, dedupeKey(event), event.at);
  if (isChange(event) && event.origin.source !== 'poll') markSeen(transaction, changeKey(event), event.at);
}
