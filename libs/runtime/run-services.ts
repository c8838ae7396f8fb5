import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { LoadedConfig } from '../config/load-config.ts';
import { HEARTBEAT_INTERVAL_MS, type Heartbeat, isBeating } from '../domain/heartbeat.ts';
import { createAudit } from '../event-log/audit.ts';
import { auditEvent } from '../event-log/audit-event.ts';
import { createLanes } from '../queue/lanes.ts';
import { connect, describeRedis, untilReady } from '../store/connect.ts';
import { migrate } from '../store/migrations/migrate.ts';
import { createStore } from '../store/store.ts';
import { followConfig } from './follow-config.ts';
import type { RunningService, Service, ServiceContext } from './service.ts';
import { statePaths } from './state-paths.ts';
import { redisUrlOf } from './stored-secrets.ts';
import { VERSION } from './version.ts';

export interface RunningServices {
  /** Warnings about the set-up. */
  notes: string[];
  /** Settles if the process cannot go on, as when a later release has upgraded the data. */
  failure: Promise<Error>;
  health(): Promise<Heartbeat[]>;
  stop(): Promise<void>;
}

interface Instance {
  id: string;
  service: Service;
  running: RunningService;
}

const REDIS_WAIT_MS = 15_000;

/** Runs services in this process, on one Redis connection. */
export async function runServices(
  services: readonly Service[],
  { loaded, env, log }: { loaded: LoadedConfig; env: NodeJS.ProcessEnv; log: Logger },
): Promise<RunningServices> {
  const redisUrl = redisUrlOf(loaded.config);
  const redis = connect(redisUrl);
  let fail = (_error: Error): void => {};
  const failure = new Promise<Error>((resolve) => {
    fail = resolve;
  });
  const store = createStore(redis, fail);
  // The private Redis serves one daemon, which wakes itself with no job. That saves syncs, and idle workers.
  const jobs = loaded.config.redis.url ? new (await import('../queue/jobs.ts')).Jobs(redis, redisUrl, log) : undefined;
  const lanes = createLanes(store, jobs);
  const audit = createAudit(store, lanes, log);
  const { stop: stopFollowing, ...configs } = followConfig(loaded, { env, log, store, audit });
  const context: ServiceContext = { ...configs, configFile: loaded.file, env, log, redisUrl, store, lanes, audit };
  const instances: Instance[] = [];
  let pulse: NodeJS.Timeout | undefined;

  async function health(): Promise<Heartbeat[]> {
    const redisProblem = await store.ping().then(
      () => undefined,
      () => `Redis at ${describeRedis(redisUrl)} does not answer`,
    );
    return Promise.all(
      instances.map(async ({ service, running }) => ({
        service: service.name,
        runner: service.name === 'tmux-runner' ? context.config().runner.name : undefined,
        pid: process.pid,
        version: VERSION,
        at: Date.now(),
        problem: redisProblem ?? (await running.problem?.()),
      })),
    );
  }

  async function beat(): Promise<void> {
    const beats = await health();
    await store.write((transaction) => {
      for (const [index, { id }] of instances.entries())
        if (beats[index]) store.heartbeats.put(transaction, id, beats[index]);
    });
  }

  const forget = (id: string): Promise<void> => store.write((transaction) => store.heartbeats.remove(transaction, id));

  async function forgetKilledInstances(): Promise<void> {
    for (const [id, heartbeat] of await store.heartbeats.all()) if (!isBeating(heartbeat, Date.now())) await forget(id);
  }

  async function stop(): Promise<void> {
    clearInterval(pulse);
    await stopFollowing();
    for (const { id, service, running } of instances.splice(0).reverse()) {
      await audit.alone(auditEvent('service.stopped', { service: service.name }));
      await running.stop().catch((error: unknown) => log.warn({ err: error }, `${service.name} did not stop cleanly`));
      await forget(id).catch(() => {});
    }
    redis.disconnect();
  }

  try {
    await untilReady(redis, redisUrl, REDIS_WAIT_MS);
    await migrate(redis, { url: redisUrl, backupFolder: statePaths(loaded.config.state.root).backups, log });
    const notes = [...loaded.notes, ...(await store.durabilityProblems())];
    for (const note of notes) log.warn(note);
    for (const service of services) {
      const running = await service.start({ ...context, log: log.child({ service: service.name }) });
      instances.push({ id: `${service.name}:${randomUUID()}`, service, running });
      await audit.alone(auditEvent('service.started', { service: service.name, version: VERSION }));
    }
    // A full Redis refuses these writes, and the services must still run to empty it.
    await Promise.allSettled([forgetKilledInstances(), beat()]);
    pulse = setInterval(() => void beat().catch(() => {}), HEARTBEAT_INTERVAL_MS);
    return { notes, failure, health, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
