import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOG_FORMAT } from '../../libs/event-log/log-line.ts';
import { addToTotals } from '../../libs/event-log/totals.ts';
import { AGAIN, type DrainResult, drainLane } from '../../libs/queue/drain-lane.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import { errorText } from '../../libs/runtime/error-text.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { appendOnce } from './append-once.ts';

const LINES_PER_WRITE = 1000;
const FLUSH_WAIT_MS = 3000;

export const auditService: Service = {
  name: 'audit',
  async start(context: ServiceContext): Promise<RunningService> {
    const { store, lanes } = context;
    let problem: string | undefined;

    /** While the file cannot be written, lines wait in Redis and the other services go on. */
    async function drain(): Promise<DrainResult> {
      const { enabled, path, ...rotation } = context.config().eventLog;
      const before = fingerprint(path);
      let entries = await lanes.audit.peek(SHARED_KEY, LINES_PER_WRITE);
      if (entries.length === 0) return 'done';
      // Another audit process took over while this one was frozen, and may have written these.
      if (fingerprint(path) !== before) return AGAIN;
      const lines = entries.map(({ id, payload }) => JSON.stringify({ ...payload, v: LOG_FORMAT, id }));
      try {
        if (enabled) entries = entries.slice(0, await appendOnce(path, lines, rotation));
        problem = undefined;
      } catch (error) {
        problem = `cannot append to ${path}: ${errorText(error)}`;
        throw error;
      }
      const transaction = store.transaction();
      lanes.audit.ack(transaction, SHARED_KEY, entries);
      addToTotals(
        transaction,
        entries.map(({ payload }) => payload),
      );
      const [, left] = await Promise.all([transaction.commit(), lanes.audit.length(SHARED_KEY)]);
      if (left === 0) return 'done';
      // Letting lines gather spares the disk a sync for each.
      return left < LINES_PER_WRITE ? { againAt: Date.now() + 50 } : AGAIN;
    }

    const drainer = drainLane(context, lanes.audit, { concurrency: 1, drain });
    return {
      problem: () => problem,
      async stop(): Promise<void> {
        // The last lines go through the queue's one job too, so that two processes never write together.
        const deadline = Date.now() + FLUSH_WAIT_MS;
        while (!problem && Date.now() < deadline && (await lanes.audit.length(SHARED_KEY).catch(() => 0)) > 0)
          await sleep(20);
        await drainer.stop();
      },
    };
  },
};

/** Changes with every append and rotation. */
function fingerprint(path: string): string {
  try {
    const { ino, size } = statSync(path);
    return `${ino}:${size}`;
  } catch {
    return 'absent';
  }
}
