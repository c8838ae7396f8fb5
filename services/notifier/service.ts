import { createGitHub } from '../../libs/platform/github/client.ts';
import { drainLane } from '../../libs/queue/drain-lane.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { drainAlerts } from './drain-alerts.ts';
import { drainLabels } from './drain-labels.ts';
import { drainNotices } from './drain-notices.ts';
import { drainReactions } from './drain-reactions.ts';

export const notifierService: Service = {
  name: 'notifier',
  async start(context: ServiceContext): Promise<RunningService> {
    const { lanes } = context;
    const github = createGitHub(context);
    const drainers = [
      drainLane(context, lanes.notices, { concurrency: 4, drain: (itemId) => drainNotices(context, github, itemId) }),
      drainLane(context, lanes.labels, { concurrency: 1, drain: (itemId) => drainLabels(context, github, itemId) }),
      drainLane(context, lanes.reactions, { concurrency: 1, drain: () => drainReactions(context, github) }),
      drainLane(context, lanes.alerts, { concurrency: 1, drain: () => drainAlerts(context) }),
    ];
    return {
      async stop(): Promise<void> {
        await Promise.all(drainers.map((drainer) => drainer.stop()));
      },
    };
  },
};
