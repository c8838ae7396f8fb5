import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { LoadedConfig } from '../config/load-config.ts';
import { FORMAT_VERSION } from '../domain/format.ts';
import { HEARTBEAT_INTERVAL_MS, type Heartbeat, isBeating } from '../domain/heartbeat.ts';
import { createAudit } from '../event-log/audit.ts';
import { auditEvent } from '../event-log/audit-event.ts';
import { createLanes } from '../queue/lanes.ts';
import { claimFormat, durabilityProblems } from '../store/check-redis.ts';
import { connect, describeRedis } from '../store/connect.ts';
import { createStore } from '../store/store.ts';
import { errorText } from './error-text.ts';
import { followConfig } from './follow-config.ts';
import { redisUrlOf } from './redis-url.ts';
import type { RunningService, Service, ServiceContext } from './service.ts';
import { VERSION } from './version.ts';

export interface HostedServices {
  /** Warnings about the set-up. */
  notes: string[];
  health(): Promise<Heartbeat[]>;
  stop(): Promise<void>;
}

interface Hosted {
  service: Service;
  instance: string;
  running: RunningService;
}

const REDIS_WAIT_MS = 15_000;

/** Runs services in this process, on one Redis connection. */
export async function hostServices(
  services: readonly Service[],
  { loaded, env, log }: { loaded: LoadedConfig; env: NodeJS.ProcessEnv; log: Logger },
): Promise<HostedServices> {
  const redisUrl = redisUrlOf(loaded.config);
  const store = createStore(connect(redisUrl));
  const lanes = createLanes(store, log);
  const audit = createAudit(store, lanes, log);
  const followed = followConfig(loaded, { env, log, store, audit });
  const context: ServiceContext = { config: followed.config, env, log, redisUrl, store, lanes, audit };
  const hosted: Hosted[] = [];
  let pulse: NodeJS.Timeout | undefined;

  async function health(): Promise<Heartbeat[]> {
    const redisProblem = await store.redis.ping().then(
      () => undefined,
      () => `Redis at ${describeRedis(redisUrl)} does not answer`,
    );
    return Promise.all(
      hosted.map(async ({ service, running }) => ({
        v: FORMAT_VERSION,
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
    const transaction = store.transaction();
    for (const [index, { instance }] of hosted.entries()) {
      const heartbeat = beats[index];
      if (heartbeat) store.heartbeats.put(transaction, instance, heartbeat);
    }
    await transaction.commit();
  }

  async function forgetKilledInstances(): Promise<void> {
    for (const [instance, heartbeat] of await store.heartbeats.all()) {
      if (!isBeating(heartbeat, Date.now())) await store.redis.hdel(store.heartbeats.key, instance);
    }
  }

  async function stop(): Promise<void> {
    clearInterval(pulse);
    await followed.stop();
    for (const { service, instance, running } of hosted.splice(0).reverse()) {
      await audit.alone(auditEvent('service.stopped', { service: service.name }));
      await running.stop().catch((error: unknown) => log.warn({ err: error }, `${service.name} did not stop cleanly`));
      await store.redis.hdel(store.heartbeats.key, instance).catch(() => {});
    }
    store.redis.disconnect();
  }

  try {
    await untilReady(store.redis, redisUrl);
    await claimFormat(store.redis);
    const notes = [...loaded.notes, ...(await durabilityProblems(store.redis))];
    for (const note of notes) log.warn(note);
    for (const service of services) {
      const running = await service.start({ ...context, log: log.child({ service: service.name }) });
      hosted.push({ service, running, instance: `${service.name}:${randomUUID()}` });
      await audit.alone(auditEvent('service.started', { service: service.name, version: VERSION }));
    }
    // A full Redis refuses these writes, and the services must still run to empty it.
    await Promise.allSettled([forgetKilledInstances(), beat()]);
    pulse = setInterval(() => void beat().catch(() => {}), HEARTBEAT_INTERVAL_MS);
    return { notes, health, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function untilReady(redis: Redis, url: string): Promise<void> {
  const signal = AbortSignal.timeout(REDIS_WAIT_MS);
  let cause = 'no answer';
  while (redis.status !== 'ready') {
    if (signal.aborted || /^(WRONGPASS|NOAUTH)/.test(cause)) {
      throw new Error(`cannot use Redis at ${describeRedis(url)} (${cause}); check redis.url`);
    }
    await once(redis, 'ready', { signal }).catch((error: unknown) => {
      if (!signal.aborted) cause = errorText(error);
    });
  }
}
