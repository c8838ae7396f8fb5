import { connectPlatforms } from '../../libs/platform/connect.ts';
import { consumeApart } from '../../libs/platform/consume-apart.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { lookupsConsumer } from './lookups/answer-lookups.ts';
import { unvettedConsumer } from './people/unvetted.ts';
import { startPoller } from './poller/poller.ts';
import { readBeginning } from './poller/run-cycle.ts';
import { pullEventsConsumer } from './pulls/complete-event.ts';
import { checksConsumer } from './pulls/inspect-checks.ts';
import { startWebhookServer } from './webhook/server.ts';

export const ingestService: Service = {
  name: 'ingest',
  async start(given: ServiceContext): Promise<RunningService> {
    const context = { ...given, platforms: connectPlatforms(given) };
    // Before any event is accepted, so that a later loss of Redis's data can be told from a first run.
    await readBeginning(context).catch((error: unknown) => context.log.warn({ err: error }, 'Redis refused a write'));
    const server = await startWebhookServer(context);
    // A connection of their own, so that the poller's pace counts their requests and no others.
    const polling = { ...given, platforms: connectPlatforms(given) };
    const poller = startPoller(polling);
    const parts = [
      poller,
      consumeApart(context, lookupsConsumer(context), 4),
      consumeApart(context, pullEventsConsumer(context), 4),
      consumeApart(context, unvettedConsumer(context), 4),
      consumeApart(context, checksConsumer(polling), 2),
    ];
    return {
      problem: poller.problem,
      async stop(): Promise<void> {
        await server?.close();
        await Promise.all(parts.map((part) => part.stop()));
      },
    };
  },
};
