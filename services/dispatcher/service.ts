import pLimit from 'p-limit';
import { variantsOf } from '../../libs/config/settings.ts';
import { consumeOnce } from '../../libs/queue/consume.ts';
import { AGAIN, type DrainResult, drainLane } from '../../libs/queue/drain-lane.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { announceVersion, CHORES_KEY, doChores } from './chores.ts';
import { despiteDamage } from './damage.ts';
import { inboxConsumer } from './inbox.ts';

export const dispatcherService: Service = {
  name: 'dispatcher',
  async start(context: ServiceContext): Promise<RunningService> {
    if (variantsOf(context.config()).every(({ settings }) => settings.authorizedUsers.length === 0)) {
      context.log.warn('routing.authorizedUsers is empty, so nobody is obeyed');
    }
    await announceVersion(context).catch((error: unknown) =>
      context.log.warn({ err: error }, 'given-up messages were not re-armed; the next start tries again'),
    );
    context.lanes.inbox.waker.wake(CHORES_KEY);
    const inbox = despiteDamage(context, inboxConsumer(context));
    const oneAtATime = pLimit(1);
    // Of simultaneous starts on several runners only one commits, and tried again together they would collide again.
    async function drainInbox(key: string): Promise<DrainResult> {
      const result = await consumeOnce(context, inbox, key);
      return result === AGAIN ? oneAtATime(() => consumeOnce(context, inbox, key)) : result;
    }
    return drainLane(context, context.lanes.inbox, {
      concurrency: 16,
      drain: (key) => (key === CHORES_KEY ? doChores(context) : drainInbox(key)),
    });
  },
};
