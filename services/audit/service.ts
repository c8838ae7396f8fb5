import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOG_FORMAT, type LogLine } from '../../libs/event-log/log-line.ts';
import { addToTotals } from '../../libs/event-log/totals.ts';
import { consumeOnce, type Verdict, type Work } from '../../libs/queue/consume.ts';
import { type DrainResult, drainLane } from '../../libs/queue/drain-lane.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { errorText } from '../../libs/text/error-text.ts';
import { appendOnce } from './append-once.ts';

const LINES_PER_WRITE = 1000;
const FLUSH_WAIT_MS = 3000;

export const auditService: Service = {
  name: 'audit',
  async start(context: ServiceContext): Promise<RunningService> {
    const { store, lanes } = context;
    let problem: string | undefined;

    /** While the file cannot be written, lines wait in Redis and the other services go on. */
    async function append(before: string, { entries, transaction }: Work<LogLine>): Promise<Verdict> {
      const { enabled, path, ...rotation } = context.config().eventLog;
      // Another audit process took over while this one was frozen, and may have written these.
      if (fingerprint(path) !== before) return { outcome: 'wait', until: 0 };
      const lines = entries.map(({ id, payload }) => JSON.stringify({ ...payload, v: LOG_FORMAT, id }));
      try {
        const taken = enabled ? await appendOnce(path, lines, rotation) : lines.length;
        problem = undefined;
        addToTotals(store, transaction, entries.slice(0, taken));
        // Letting lines gather spares the disk a sync for each.
        return { outcome: 'done', taken, againAt: entries.length < LINES_PER_WRITE ? Date.now() + 50 : 0 };
      } catch (error) {
        problem = `cannot append to ${path}: ${errorText(error)}`;
        throw error;
      }
    }

    /** The file is looked at before the entries are read, so that any write since then shows. */
    function drain(key: string): Promise<DrainResult> {
      const before = fingerprint(context.config().eventLog.path);
      const handle = (work: Work<LogLine>): Promise<Verdict> => append(before, work);
      return consumeOnce(context, { lane: lanes.audit, batch: LINES_PER_WRITE, handle }, key);
    }

    const drainer = drainLane(context, lanes.audit, { concurrency: 1, drain });
    return {
      problem: () => problem,
      async stop(): Promise<void> {
        // The last lines go through the lane's one drain too, so that two processes never write together.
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
