import { drainLane } from '../../libs/queue/drain-lane.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { announceVersion } from './announce-version.ts';
import { CHORES_KEY, doChores } from './chores/do-chores.ts';
import { drainInbox } from './drain-inbox.ts';

export const dispatcherService: Service = {
  name: 'dispatcher',
  async start(context: ServiceContext): Promise<RunningService> {
    if (context.config().routing.authorizedUsers.length === 0) {
      context.log.warn('routing.authorizedUsers is empty, so nobody is obeyed');
    }
    await announceVersion(context).catch((error: unknown) =>
      context.log.warn({ err: error }, 'given-up messages were not re-armed; the next start tries again'),
    );
    context.lanes.inbox.waker.wake(CHORES_KEY);
    return drainLane(context, context.lanes.inbox, {
      concurrency: 16,
      drain: (key) => (key === CHORES_KEY ? doChores(context) : drainInbox(context, key)),
    });
  },
};
