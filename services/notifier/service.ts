import { connectPlatforms } from '../../libs/platform/connect.ts';
import { consumeApart } from '../../libs/platform/consume-apart.ts';
import { consume } from '../../libs/queue/consume.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { alertsConsumer } from './alerts.ts';
import { commitStatusesConsumer } from './commit-statuses.ts';
import { labelsConsumer, reactionsConsumer } from './marks.ts';
import { noticesConsumer } from './notices.ts';
import { proposalsConsumer } from './pull-requests.ts';
import { statusConsumer } from './status-comment.ts';

export const notifierService: Service = {
  name: 'notifier',
  async start(given: ServiceContext): Promise<RunningService> {
    const context = { ...given, platforms: connectPlatforms(given) };
    const drainers = [
      consumeApart(context, noticesConsumer(context), 4),
      consumeApart(context, labelsConsumer(context), 1),
      consumeApart(context, commitStatusesConsumer(context), 2),
      consumeApart(context, statusConsumer(context), 2),
      consumeApart(context, proposalsConsumer(context), 2),
      consume(context, reactionsConsumer(context), 2),
      consume(context, alertsConsumer(context), 1),
    ];
    return {
      async stop(): Promise<void> {
        await Promise.all(drainers.map((drainer) => drainer.stop()));
      },
    };
  },
};
