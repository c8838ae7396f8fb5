import { drainLane } from '../../libs/queue/drain-lane.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/service/service.ts';
import { announceVersion } from './announce-version.ts';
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
    return drainLane(context, context.lanes.inbox, { concurrency: 16, drain: (itemId) => drainInbox(context, itemId) });
  },
};
