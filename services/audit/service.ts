import { FORMAT_VERSION } from '../../libs/domain/format.ts';
import { AGAIN, type DrainResult, drainLane } from '../../libs/queue/drain-lane.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import { errorText } from '../../libs/service/error-text.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/service/service.ts';
import { appendOnce } from './append-once.ts';

const LINES_PER_WRITE = 1000;

export const auditService: Service = {
  name: 'audit',
  async start(context: ServiceContext): Promise<RunningService> {
    const { store, lanes } = context;
    let problem: string | undefined;

    /** While the file cannot be written, lines wait in Redis and the other services go on. */
    async function drain(): Promise<DrainResult> {
      const entries = await lanes.audit.peek(SHARED_KEY, LINES_PER_WRITE);
      if (entries.length === 0) return 'done';
      const { enabled, path } = context.config().eventLog;
      const lines = entries.map(({ id, payload }) => JSON.stringify({ ...payload, v: FORMAT_VERSION, id }));
      try {
        if (enabled) await appendOnce(path, lines);
        problem = undefined;
      } catch (error) {
        problem = `cannot append to ${path}: ${errorText(error)}`;
        throw error;
      }
      const transaction = store.transaction();
      lanes.audit.ack(transaction, SHARED_KEY, entries);
      const [, left] = await Promise.all([transaction.commit(), lanes.audit.length(SHARED_KEY)]);
      if (left === 0) return 'done';
      // Letting lines gather spares the disk a sync for each.
      return left < LINES_PER_WRITE ? { againAt: Date.now() + 50 } : AGAIN;
    }

    const drainer = drainLane(context, lanes.audit, { concurrency: 1, drain });
    return {
      problem: () => problem,
      async stop(): Promise<void> {
        await drainer.stop();
        await drain();
      },
    };
  },
};
