import type { FastifyInstance } from 'fastify';
import { AggregatorRegistry, Registry } from 'prom-client';
import { holdReasonSchema } from '../../libs/domain/message.ts';
import { activitySchema } from '../../libs/domain/session-state.ts';
import { LATENCY_BUCKETS, TOTALS_KEY } from '../../libs/event-log/totals.ts';
import type { Lane } from '../../libs/queue/lane.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { readUsage } from '../../libs/store/usage-ledger.ts';
import { metric } from './metrics/metric.ts';
import { quotaMetrics } from './metrics/quota-metrics.ts';
import { USAGE_METRIC_DAYS, usageMetrics } from './metrics/usage-metrics.ts';
import { readSessions } from './read-sessions.ts';
import { viewSession } from './view-sessions.ts';

const LATENCY = 'the_loop_delivery_latency_seconds';

/** Everything comes from Redis, so the numbers are the same however the services are spread over processes. */
export function registerMetrics(app: FastifyInstance, context: ServiceContext): void {
  app.get('/metrics', async (_request, reply) => {
    const registry = AggregatorRegistry.aggregate([await collect(context)]);
    return reply.type(Registry.PROMETHEUS_CONTENT_TYPE).send(await registry.metrics());
  });
}

async function collect(context: ServiceContext): Promise<object[]> {
  const { store, lanes } = context;
  const [sessions, totals] = await Promise.all([readSessions(context), store.redis.hgetall(TOTALS_KEY)]);
  const total = (field: string): number => Number(totals[field] ?? 0);
  const states = sessions.map((facts) => viewSession(facts, context.config()).state);

  const sharedLanes: Lane<unknown>[] = Object.values(lanes).filter((lane) => typeof lane !== 'function');
  const queues = await Promise.all(sharedLanes.map((lane) => measure(context, lane)));
  queues.push({
    queue: 'outbox',
    depth: sessions.reduce((sum, { waiting }) => sum + waiting.length, 0),
    oldest: sessions.reduce((oldest, { waiting }) => Math.min(oldest, waiting[0]?.acceptedAt ?? oldest), Date.now()),
  });

  return [
    metric(
      'gauge',
      'the_loop_queue_depth',
      'Entries waiting.',
      queues.map(({ queue, depth }) => ({ labels: { queue }, value: depth })),
    ),
    metric(
      'gauge',
      'the_loop_queue_oldest_age_seconds',
      'Age of the oldest entry.',
      queues.map(({ queue, depth, oldest }) => ({
        labels: { queue },
        value: depth && Math.max(Date.now() - oldest, 0) / 1000,
      })),
    ),
    metric(
      'gauge',
      'the_loop_sessions',
      'Sessions by what their agent is doing.',
      activitySchema.options.map((state) => ({
        labels: { state },
        value: states.filter((each) => each === state).length,
      })),
    ),
    metric(
      'gauge',
      'the_loop_sessions_held',
      'Sessions by why their messages wait.',
      holdReasonSchema.options.map((reason) => ({
        labels: { reason },
        value: sessions.filter(({ hold }) => hold?.reason === reason).length,
      })),
    ),
    metric('gauge', 'the_loop_sessions_over_budget', 'Sessions that a budget has paused.', [
      { value: sessions.filter(({ wanted }) => wanted.status === 'paused' && wanted.isOverBudget).length },
    ]),
    metric('counter', 'the_loop_give_ups_total', 'Messages given up.', [{ value: total('given-up') }]),
    metric('histogram', LATENCY, 'From accepting a message to its agent having it.', [
      ...LATENCY_BUCKETS.map((bound) => ({
        metricName: `${LATENCY}_bucket`,
        labels: { le: Number.isFinite(bound) ? bound : '+Inf' },
        value: total(`le:${bound}`),
      })),
      { metricName: `${LATENCY}_sum`, value: total('latency-ms') / 1000 },
      { metricName: `${LATENCY}_count`, value: total('le:Infinity') },
    ]),
    ...(await quotaMetrics(store)),
    ...usageMetrics(await readUsage(store, USAGE_METRIC_DAYS, Date.now())),
  ];
}

async function measure(
  { store }: ServiceContext,
  lane: Lane<unknown>,
): Promise<{ queue: string; depth: number; oldest: number }> {
  let [depth, oldest] = [0, Date.now()];
  for (const key of await store.redis.hkeys(lane.pendingKey)) {
    const [length, [head]] = await Promise.all([lane.length(key), lane.peek(key, 1)]);
    depth += length;
    oldest = Math.min(oldest, head?.at ?? oldest);
  }
  return { queue: lane.name, depth, oldest };
}
