import type { FastifyRequest } from 'fastify';
import { backupAnswerSchema, LARGEST_BACKUP_BYTES, restoreRequestSchema } from '../../../libs/api/backup.ts';
import { combined, succeeded, warned } from '../../../libs/api/requests.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { countRecords, takeSnapshot } from '../../../libs/store/backup/snapshot.ts';
import { connect, untilReady } from '../../../libs/store/connect.ts';
import { createStore, type Store } from '../../../libs/store/store.ts';
import { type Api, ApiError, counted, isoTime, takes } from '../api.ts';
import { decodeBackup, encodeBackup } from './file.ts';
import { restore } from './restore.ts';

const COMMAND_TIMEOUT_MS = 60_000;
const CONNECT_MS = 5000;
const MAY_REPEAT = 'comments that were delivered after the backup may be delivered again';
const LOG_IS_OFF = `the event log is off, so ${MAY_REPEAT}`;
const NOT_IN_LOG =
  `this installation's event log does not know of this backup, so ${MAY_REPEAT}. ` +
  'If another installation wrote it, stop that one and its agents, or both will work on the same tickets';

export function backupRoutes(api: Api, context: ServiceContext): void {
  api.addHook('onRequest', requireToken);

  const backup = takes("Read all of Redis's data", restoreRequestSchema.pick({ actor: true }), backupAnswerSchema);
  api.post('/backup', backup, async ({ body: { actor } }) => {
    const takenAt = Date.now();
    const data = await withOwnConnection(context, takeSnapshot);
    const file = await encodeBackup({ takenAt, data });
    await context.audit.alone(auditEvent('backup.taken', { actor, taken_at: isoTime(takenAt) }));
    return { file: file.toString('base64'), workItems: countRecords(data) };
  });

  const route = { ...takes('Restore a backup', restoreRequestSchema), bodyLimit: 2 * LARGEST_BACKUP_BYTES };
  api.post('/restore', route, async ({ body: { file, ...request } }) => {
    const saved = await decodeBackup(Buffer.from(file, 'base64'));
    const { records, kept, isInLog } = await withOwnConnection(context, (store) =>
      restore(context, store, saved, request),
    );
    const refs = [...kept.values()].map(formatRef);
    const restored = [...records.keys()].filter((id) => !kept.has(id));
    return combined(
      succeeded(
        `restored ${counted(restored.length, 'work item')} from the backup of ${isoTime(saved.takenAt)}`,
        ...refs.map((ref) => `${ref}: left as it is, since its session has begun or ended after the backup`),
      ),
      !isInLog && warned(context.config().eventLog.enabled ? NOT_IN_LOG : LOG_IS_OFF),
    );
  });
}

/** A signed-in browser is shown people's words only with secrets masked. */
async function requireToken({ headers }: FastifyRequest): Promise<void> {
  if (!/^Bearer +\S/i.test(headers.authorization ?? ''))
    throw new ApiError(403, 'this needs the admin token itself: run `the-loop backup` or `the-loop restore`');
}

/** All the data in one command can take longer than the shared connection waits. */
async function withOwnConnection<Result>(
  { redisUrl }: ServiceContext,
  work: (store: Store) => Promise<Result>,
): Promise<Result> {
  const redis = connect(redisUrl, { commandTimeout: COMMAND_TIMEOUT_MS });
  try {
    await untilReady(redis, redisUrl, CONNECT_MS);
    return await work(createStore(redis));
  } finally {
    redis.disconnect();
  }
}
