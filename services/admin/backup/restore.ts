import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { hasOpenSession } from '../../../libs/domain/record.ts';
import type { WorkItem } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { type LogLine, logLineSchema } from '../../../libs/event-log/log-line.ts';
import { tailEvents } from '../../../libs/event-log/read-events.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Merged, mergeBackup } from '../../../libs/store/backup/merge.ts';
import { findUnrelatedSessions } from '../../../libs/store/backup/origin.ts';
import { expectUnchanged, replaceData } from '../../../libs/store/backup/replace.ts';
import { AUDIT_LIST, takeSnapshot } from '../../../libs/store/backup/snapshot.ts';
import { markHandled } from '../../../libs/store/seen.ts';
import type { Store } from '../../../libs/store/store.ts';
import { parseJson } from '../../../libs/text/parse-json.ts';
import { ApiError, counted, isoTime } from '../api.ts';
import type { Backup } from './file.ts';

const PATIENCE_MS = 30_000;
const PAUSE_MS = 100;
/** A runner's clock may be behind ours. */
const CLOCK_SLACK_MS = 60_000;
const TYPES = [
  'dispatch.queued',
  'dispatch.succeeded',
  'dispatch.failed',
  'dispatch.dropped',
  'control.command',
  'backup.taken',
];
const queuedLineSchema = z.object({ payload: logLineSchema });

/**
 * One transaction does it, and fails if a work item has moved on since it was read. The event log outlives Redis, so it
 * tells what agents were given after the backup.
 */
export async function restore(
  context: ServiceContext,
  store: Store,
  backup: Backup,
  { actor, force }: { actor: string; force: boolean },
): Promise<Merged & { isInLog: boolean }> {
  const takenAt = isoTime(backup.takenAt);
  const tookIt = ({ event, taken_at }: LogLine): boolean => event === 'backup.taken' && taken_at === takenAt;
  const filter = { type: TYPES, since: isoTime(Math.max(backup.takenAt - CLOCK_SLACK_MS, 0)), limit: 0 };
  const { path } = context.config().eventLog;
  let { events: logged, cursor } = await tailEvents(path, filter);
  // Another installation's backup knows nothing of what was delivered here, before it was taken or after.
  if (force && !logged.some(tookIt))
    ({ events: logged, cursor } = await tailEvents(path, { ...filter, since: undefined }));

  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(PAUSE_MS)) {
    const present = await takeSnapshot(store);
    // After the snapshot, so that a line which has left its queue is in the file.
    const tail = await tailEvents(path, filter, cursor || undefined);
    [logged, cursor] = [[...logged, ...tail.events], tail.cursor];
    const unwritten = present[AUDIT_LIST]?.words.flatMap(
      (stored) => parseJson(queuedLineSchema, stored)?.payload ?? [],
    );
    const lines = [...logged, ...(unwritten ?? [])];
    const isInLog = lines.some(tookIt);
    if (!isInLog && !force) refuseIfUnrelated(findUnrelatedSessions(backup.data, present));
    const settled = lines.filter(isSettled);
    const queued = lines.filter(({ event, ts }) => event === 'dispatch.queued' && Date.parse(ts) > backup.takenAt);
    const generations = new Map(queued.map(({ work_item, generation }) => [work_item, Number(generation)]));
    const merged = mergeBackup(backup.data, present, {
      messageIds: new Set(settled.map(({ message_id }) => String(message_id))),
      nodeIds: new Set(commentsOf(settled)),
      hasRestarted: ({ item, generation }) => (generations.get(formatRef(item)) ?? 0) > generation,
    });

    const outcome = await replaceData(store, present, merged.data, (transaction) => {
      expectUnchanged(store, transaction, present, [...merged.records.keys()]);
      for (const [id, record] of merged.records) {
        store.records.put(transaction, id, record);
        if (hasOpenSession(record)) context.lanes.outbox(record.session.runner).nudge(transaction, id);
      }
      // A stop or a cleanup that came again would hit the newer session.
      const kept = new Set<unknown>([...merged.kept.values()].map(formatRef));
      const outdated = lines.filter(({ event, work_item }) => event === 'control.command' && kept.has(work_item));
      const handled = [...commentsOf([...settled, ...outdated]), ...merged.queued];
      const items = [...[...merged.records.values()].map(({ item }) => item), ...merged.kept.values()];
      for (const host of new Set(items.map((item) => item.host))) markHandled(transaction, host, handled);
      context.audit.within(transaction, auditEvent('backup.restored', { actor, taken_at: takenAt }));
    }).catch(explainFullRedis);
    if (outcome === 'committed') return { ...merged, isInLog };
  }
  throw new ApiError(409, 'the sessions were too busy for a restore; nothing was changed. Try again');
}

function refuseIfUnrelated(items: WorkItem[]): void {
  if (!items[0]) return;
  throw new ApiError(
    409,
    `this backup seems to be of another installation: the event log does not know of it, and it shares no session with the ` +
      `${counted(items.length, 'session')} here, such as ${formatRef(items[0])}. Nothing was changed. ` +
      'With --force, those sessions stay, and the backup replaces all else',
  );
}

function explainFullRedis(error: unknown): never {
  if (!(error instanceof Error && error.message.startsWith('OOM '))) throw error;
  throw new ApiError(
    409,
    'Redis has no room for the backup beside its present data; nothing was changed. Raise its maxmemory',
  );
}

function commentsOf(lines: LogLine[]): string[] {
  return lines.flatMap(({ comment_id }) => (typeof comment_id === 'string' ? comment_id : []));
}

function isSettled({ event, will_retry, reason }: LogLine): boolean {
  if (event === 'dispatch.failed') return will_retry === false;
  return event === 'dispatch.succeeded' || (event === 'dispatch.dropped' && reason === 'dropped-by-operator');
}
