import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { pino } from 'pino';
import { isBeating } from '../../../../libs/domain/heartbeat.ts';
import { connectPlatforms } from '../../../../libs/platform/connect.ts';
import { PLATFORMS } from '../../../../libs/platform/registry.ts';
import { runServices } from '../../../../libs/runtime/run-services.ts';
import type { RunningService, ServiceContext } from '../../../../libs/runtime/service.ts';
import { statePaths } from '../../../../libs/runtime/state-paths.ts';
import { withStoredSecrets } from '../../../../libs/runtime/stored-secrets.ts';
import { withLease } from '../../../../libs/store/polls.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { type CycleReport, runCycle } from '../../../ingest/poller/run-cycle.ts';
import { CliError } from '../../cli-error.ts';
import { askDaemon, openSocket } from '../../daemon/control-socket.ts';
import { supervisePrivateRedis } from '../../daemon/private-redis.ts';
import { readConfig } from '../../read-config.ts';
import { refuseBesideCompose } from '../setup/compose/stack.ts';

const TURN_WAIT_MS = 120_000;

export async function pollOnce({ replayStarts }: { replayStarts?: boolean }, command: Command): Promise<void> {
  const loaded = readConfig(command);
  const { config } = loaded;
  if (!config.routing.enabled) throw new CliError(2, 'routing.enabled is false, so nothing is polled');
  await refuseBesideCompose(loaded, 'exec ingest the-loop poll --once');
  const socket = config.redis.url ? undefined : await openSocket(statePaths(config.state.root).redisSocket);
  socket?.destroy();
  const ownRedis = config.redis.url || socket ? undefined : await supervisePrivateRedis(config, () => {});
  async function start(context: ServiceContext): Promise<RunningService> {
    await printReport(context, await pollInTurn(context, replayStarts));
    return { stop: async () => {} };
  }
  try {
    const log = pino({ level: 'silent' });
    await (
      await runServices([{ name: 'ingest', start }], { loaded, env: withStoredSecrets(config, process.env), log })
    ).stop();
  } catch (error) {
    throw error instanceof CliError ? error : new CliError(1, `failed to poll: ${errorText(error)}`);
  } finally {
    // A daemon that started meanwhile has taken this Redis over.
    if (ownRedis && (await askDaemon(config, 'status'))) process.exit();
    await ownRedis?.stop();
  }
}

async function pollInTurn(given: ServiceContext, replayStarts: boolean | undefined): Promise<CycleReport> {
  const context = { ...given, platforms: connectPlatforms(given) };
  const total: CycleReport = { repositories: 0, events: 0, errors: [] };
  const deadline = Date.now() + TURN_WAIT_MS;
  for (const platform of PLATFORMS) {
    const cycle = { platform, sources: context.config().polling.sources, scope: 'all', replayStarts } as const;
    let report: CycleReport | 'taken' = 'taken';
    for (; report === 'taken' && Date.now() < deadline; await sleep(50))
      report = await withLease(context.store, platform.name, (lease) => runCycle(context, lease, cycle));
    if (report === 'taken') throw new CliError(1, 'another poller is still in the middle of a cycle');
    total.repositories += report.repositories;
    total.events += report.events;
    total.errors.push(...report.errors);
  }
  return total;
}

async function printReport({ store }: ServiceContext, { repositories, events, errors }: CycleReport): Promise<void> {
  if (repositories === 0 && errors.length === 0)
    throw new CliError(1, 'nothing to poll: polling.sources names no repository, and no session is open');
  const polled = `${repositories} ${repositories === 1 ? 'repository' : 'repositories'}`;
  console.log(`Polled ${polled}: ${events} new ${events === 1 ? 'event' : 'events'}.`);
  const beats = [...(await store.heartbeats.all()).values()];
  if (events > 0 && !beats.some((beat) => beat.service === 'dispatcher' && isBeating(beat, Date.now())))
    console.log('the-loop is not running. They are stored, and `the-loop start` acts on them.');
  for (const error of errors) console.error(error);
  if (errors.length > 0) process.exitCode = 1;
}
