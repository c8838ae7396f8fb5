import { join } from 'node:path';
import { loadDrivers } from '../../libs/agents/drivers.ts';
import { ConfigError } from '../../libs/config/config-error.ts';
import { mostConfined } from '../../libs/config/settings.ts';
import { agentOf } from '../../libs/domain/session-state.ts';
import { ADMISSION_KEY } from '../../libs/domain/slot.ts';
import { connectPlatforms } from '../../libs/platform/connect.ts';
import { consume } from '../../libs/queue/consume.ts';
import { drainLane } from '../../libs/queue/drain-lane.ts';
import { ensureSecretFile } from '../../libs/runtime/secret-file.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { statePaths } from '../../libs/runtime/state-paths.ts';
import { listRunners } from '../../libs/store/runners.ts';
import { adoptStrays } from './adopt-strays.ts';
import { admit } from './capacity/admit.ts';
import { gitRoute, openCheckouts } from './checkout/of-session.ts';
import { pushesConsumer } from './checkout/pushes.ts';
import { serveCritic } from './gateway/critic.ts';
import { Gateway } from './gateway/gateway.ts';
import { serveRoutes } from './gateway/upkeep.ts';
import { answerInspection } from './inspections/answer.ts';
import { openMountedMachine, openOwnMachine } from './machine/access.ts';
import { noticingPushes } from './process/tasks.ts';
import type { Runner } from './runner.ts';
import { sandboxProblem } from './session/confine.ts';
import { drainSession } from './session/drain.ts';
import { Servers } from './tmux/servers.ts';

/** Wide, so that clones and setup commands, which have a limit of their own, hold up no delivery. */
const CONCURRENT_SESSIONS = 1000;
const CONCURRENT_PUSHES = 8;

export const tmuxRunnerService: Service = {
  name: 'tmux-runner',
  async start(context: ServiceContext): Promise<RunningService> {
    const config = context.config();
    const { name } = config.runner;
    await claimRunnerName(context);
    const outbox = context.lanes.outbox(name);
    const openMachine = context.env.THE_LOOP_HOST_MOUNTED ? openMountedMachine : openOwnMachine;
    const [access, driverFor] = await Promise.all([
      openMachine(config, context.env, context.configFile),
      loadDrivers(),
    ]);
    const servers = new Servers(access, context.config, (itemId) => outbox.waker.wake(itemId));
    const platforms = connectPlatforms(context);
    const checkouts = openCheckouts({ ...context, platforms }, access.machine);
    const gateway = new Gateway(context, access);
    const runner: Runner = {
      ...context,
      ...access,
      ...servers.at(access.socket),
      name,
      servers,
      platforms,
      checkouts,
      driverFor,
      gateway,
    };
    const routes = await serveRoutes(runner, { critic: serveCritic, git: noticingPushes(gitRoute) });

    const drainer = drainLane(context, outbox, {
      concurrency: CONCURRENT_SESSIONS,
      drain: (key) => (key === ADMISSION_KEY ? admit(runner) : drainSession(runner, key)),
    });
    const lane = context.lanes.inspections(name);
    const stopping = new AbortController();
    const inspector = consume(
      context,
      { lane, handle: (work) => answerInspection(runner, work, stopping.signal) },
      CONCURRENT_SESSIONS,
    );
    const pusher = consume(context, pushesConsumer(runner), CONCURRENT_PUSHES);
    // Agents lived on while we were away: look at each, and watch it from then on.
    for (const [itemId, state] of await context.store.sessions.all()) {
      if (state.runner === name && agentOf(state)) outbox.waker.wake(itemId);
    }

    const adoption = adoptStrays(runner);
    return {
      problem: async () =>
        (await access.problem()) ?? sandboxProblem({ runner, settings: mostConfined(context.config()) }),
      async stop(): Promise<void> {
        adoption.stop();
        stopping.abort();
        await Promise.all([drainer.stop(), inspector.stop(), pusher.stop()]);
        servers.close();
        routes.stop();
        checkouts.stop();
        access.close();
      },
    };
  },
};

/** Two machines under one name would share a queue, and each would take the other's agents for dead and respawn them. */
async function claimRunnerName({ config, store }: ServiceContext): Promise<void> {
  const { runner, state } = config();
  // Not the host name, which changes with each container.
  const home = ensureSecretFile(join(statePaths(state.root).sessions, '.runner-id'));
  const holder = await store.runnerHomes.get(runner.name);
  if (holder === home) return;
  if (holder && (await listRunners(store)).some(({ name, isPresent }) => name === runner.name && isPresent)) {
    throw new ConfigError([
      `the runner "${runner.name}" is running on another host, or from another state.root; give this one its own runner.name or THE_LOOP_RUNNER_NAME`,
    ]);
  }
  // A full Redis refuses the write, and the runner must still start to empty it.
  await store.write((transaction) => store.runnerHomes.put(transaction, runner.name, home)).catch(() => {});
}
