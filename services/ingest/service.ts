import { createGitHub } from '../../libs/github/client.ts';
import { drainLane } from '../../libs/queue/drain-lane.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/service/service.ts';
import { answerLookup } from './lookups/answer-lookups.ts';
import { startWebhookServer } from './webhook/server.ts';

export const ingestService: Service = {
  name: 'ingest',
  async start(context: ServiceContext): Promise<RunningService> {
    const config = context.config();
    const server = config.webhooks.ghWebhook.enabled ? await startWebhookServer(context) : undefined;
    const github = createGitHub(context);
    const lookups = drainLane(context, context.lanes.lookups, {
      concurrency: 4,
      drain: (itemId) => answerLookup(context, github, itemId),
    });
    return {
      async stop(): Promise<void> {
        await server?.close();
        await lookups.stop();
      },
    };
  },
};
