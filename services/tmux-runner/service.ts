import { tokenSource } from '../../libs/github/token-source.ts';
import type { Host } from '../../libs/host/host.ts';
import { localHost } from '../../libs/host/local-host.ts';
import { drainLane } from '../../libs/queue/drain-lane.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/service/service.ts';
import { prepareAgentEnvironment } from './agent-environment.ts';
import { answerInspection } from './answer-inspection.ts';
import { type Checkouts, createCheckouts } from './checkout/checkouts.ts';
import { drainOutbox } from './drain-outbox.ts';
import type { Runner } from './runner.ts';
import { connectTmux } from './tmux/tmux.ts';
import { Watcher } from './watcher.ts';

export const tmuxRunnerService: Service = {
  name: 'tmux-runner',
  async start(context: ServiceContext): Promise<RunningService> {
    const config = context.config();
    const { name } = config.runner;
    const outbox = context.lanes.outbox(name);
    const environment = await prepareAgentEnvironment(config, context.env);
    const host = localHost(environment.inherited);
    const { binary, socket, commandTimeoutSeconds } = config.routing.tmux;
    const mayStartServer = true;
    const tmux = connectTmux({
      binary,
      socket,
      mayStartServer,
      timeoutMs: commandTimeoutSeconds * 1000,
      env: environment.inherited,
    });
    const watcher = new Watcher(tmux, (itemId) => outbox.waker.wake(itemId));
    const runner: Runner = {
      ...context,
      name,
      tmux,
      mayStartServer,
      host,
      environment,
      watcher,
      checkouts: openCheckouts(context, host),
    };

    const drainer = drainLane(context, outbox, {
      concurrency: config.routing.maxConcurrentDispatches,
      drain: (itemId) => drainOutbox(runner, itemId),
    });
    const inspector = drainLane(context, context.lanes.inspections(name), {
      concurrency: 1,
      drain: () => answerInspection(runner),
    });
    // Agents lived on while we were away: look at each, and watch it from then on.
    for (const [itemId, state] of await context.store.sessions.all()) {
      if (state.runner === name && state.agent) outbox.waker.wake(itemId);
    }

    const version = await host.run({ argv: [binary, '-V'], timeoutMs: commandTimeoutSeconds * 1000 });
    return {
      problem: () =>
        version.outcome === 'not-started' ? `cannot run ${binary}; install tmux 3.2 or later, then restart` : undefined,
      async stop(): Promise<void> {
        await Promise.all([drainer.stop(), inspector.stop()]);
        watcher.stop();
        tmux.close();
      },
    };
  },
};

function openCheckouts(context: ServiceContext, host: Host): Checkouts | undefined {
  const { routing, integrations } = context.config();
  const { root } = routing.workspace;
  if (!root) return undefined;
  const apiHost = new URL(integrations.github.api.baseUrl).host;
  return createCheckouts({
    host,
    settings: { ...routing.workspace, root, timeoutMs: routing.dispatchTimeoutSeconds * 1000 },
    token: tokenSource(context),
    tokenHost: apiHost.replace(/^api\./, ''),
  });
}
