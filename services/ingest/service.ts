import { createGitHub } from '../../libs/platform/github/client.ts';
import { drainLane } from '../../libs/queue/drain-lane.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { readBeginning } from '../../libs/store/fresh-start.ts';
import { answerLookup } from './lookups/answer-lookups.ts';
import { startPoller } from './poller/poller.ts';
import { inspectChecks } from './pulls/inspect-checks.ts';
import { routePullEvent } from './pulls/route-pull-event.ts';
import { startWebhookServer } from './webhook/server.ts';

export const ingestService: Service = {
  name: 'ingest',
  async start(context: ServiceContext): Promise<RunningService> {
    const config = context.config();
    // Before any event is accepted, so that a later loss of Redis's data can be told from a first run.
    await readBeginning(context).catch((error: unknown) => context.log.warn({ err: error }, 'Redis refused a write'));
    const server = config.webhooks.ghWebhook.enabled ? await startWebhookServer(context) : undefined;
    const github = createGitHub(context);
    const lookups = drainLane(context, context.lanes.lookups, {
      concurrency: 4,
      drain: (itemId) => answerLookup(context, github, itemId),
    });
    const pulls = drainLane(context, context.lanes.pulls, {
      concurrency: 4,
      drain: (pullId) => routePullEvent(context, github, pullId),
    });
    const checks = drainLane(context, context.lanes.checks, {
      concurrency: 2,
      drain: (key) => inspectChecks(context, github, key),
    });
    const poller = startPoller(context, github);
    return {
      problem: poller.problem,
      async stop(): Promise<void> {
        await server?.close();
        await Promise.all([poller, lookups, pulls, checks].map((part) => part.stop()));
      },
    };
  },
};
