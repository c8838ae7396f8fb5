import pLimit from 'p-limit';
import type { Host } from '../../libs/machine/host.ts';
import { tokenSource } from '../../libs/platform/github/token-source.ts';
import { drainLane } from '../../libs/queue/drain-lane.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { answerInspection } from './answer-inspection.ts';
import { type Checkouts, createCheckouts } from './checkout/checkouts.ts';
import { drainOutbox } from './drain-outbox.ts';
import { adoptStrays } from './host/adopt-strays.ts';
import { claimRunnerName } from './host/claim-runner-name.ts';
import { openMountedMachine } from './host/mounted-machine.ts';
import { openOwnMachine } from './host/own-machine.ts';
import type { Runner } from './runner.ts';
import { Watcher } from './watcher.ts';

/** Wide, so that clones and setup commands, which have a limit of their own, hold up no delivery. */
const CONCURRENT_VISITS = 1000;

export const tmuxRunnerService: Service = {
  name: 'tmux-runner',
  async start(context: ServiceContext): Promise<RunningService> {
    const config = context.config();
    const { name } = config.runner;
    await claimRunnerName(context);
    const outbox = context.lanes.outbox(name);
    const openMachine = context.env.THE_LOOP_HOST_MOUNTED ? openMountedMachine : openOwnMachine;
    const { machine, problem, close } = await openMachine(config, context.env);
    const watcher = new Watcher(machine.tmux, context.config, (itemId) => outbox.waker.wake(itemId));
    const runner: Runner = { ...context, ...machine, name, watcher, checkouts: openCheckouts(context, machine.host) };

    const drainer = drainLane(context, outbox, {
      concurrency: CONCURRENT_VISITS,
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

    const adoption = adoptStrays(runner);
    return {
      problem,
      async stop(): Promise<void> {
        adoption.stop();
        await Promise.all([drainer.stop(), inspector.stop()]);
        watcher.stop();
        close();
      },
    };
  },
};

function openCheckouts(context: ServiceContext, host: Host): Checkouts | undefined {
  const { routing, integrations } = context.config();
  const { root } = routing.workspace;
  if (!root) return undefined;
  const apiHost = new URL(integrations.github.api.baseUrl).host;
  const checkouts = createCheckouts({
    host,
    settings: { ...routing.workspace, root, timeoutMs: routing.dispatchTimeoutSeconds * 1000 },
    token: tokenSource(context),
    tokenHost: apiHost.replace(/^api\./, ''),
  });
  const inTurn = pLimit(routing.maxConcurrentDispatches);
  return { ...checkouts, prepare: (request) => inTurn(() => checkouts.prepare(request)) };
}
