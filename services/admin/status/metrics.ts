import type { FastifyInstance } from 'fastify';
import { AggregatorRegistry, Registry } from 'prom-client';
import { usageQuerySchema } from '../../../libs/api/usage.ts';
import { holdReasonSchema } from '../../../libs/domain/message.ts';
import { activitySchema } from '../../../libs/domain/session-state.ts';
import { LATENCY_BUCKETS, TOTALS_KEY } from '../../../libs/event-log/totals.ts';
import type { Lane } from '../../../libs/queue/lane.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Store } from '../../../libs/store/store.ts';
import { readUsage, type UsageEntry } from '../../../libs/store/usage-ledger.ts';
import { readSessions } from '../sessions/facts.ts';
import { viewSession } from '../sessions/view.ts';
import { groupUsage, sumUsage } from './usage.ts';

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
  const [sessions, totals] = await Promise.all([
    readSessions(context, await context.store.records.where('started')),
    store.redis.hgetall(TOTALS_KEY),
  ]);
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

export interface Sample {
  value: number;
  labels?: Record<string, string | number>;
  metricName?: string;
}

/** In the form that prom-client aggregates. */
export function metric(type: string, name: string, help: string, samples: Sample[]): object {
  return { type, name, help, aggregator: 'sum', values: samples.map((sample) => ({ labels: {}, ...sample })) };
}

/** A figure that GitHub has not reported has no sample, since zero would mean that the quota is spent. */
export async function quotaMetrics(store: Store): Promise<object[]> {
  const { remaining, limit, resetAt, pausedUntil = 0, createdLastHour } = await store.rateLimits.quota('github');
  const gauge = (name: string, help: string, value: number | undefined): object =>
    metric('gauge', `the_loop_github_${name}`, help, value === undefined ? [] : [{ value }]);
  return [
    gauge('quota_remaining', 'Requests left until the quota resets.', remaining),
    gauge('quota_limit', 'Requests in a full quota.', limit),
    gauge('quota_reset_timestamp_seconds', 'When the quota resets.', resetAt && resetAt / 1000),
    gauge('pause_seconds', 'How long a rate limit still stops requests.', Math.max(pausedUntil - Date.now(), 0) / 1000),
    gauge('created_last_hour', 'Comments and reactions posted in the last hour.', createdLastHour),
  ];
}

export const USAGE_METRIC_DAYS = 30;
/** Each label value is a time series, so the smaller users are summed as `other`. */
const MOST_LABELS = USAGE_METRIC_DAYS;

const MEASURES = [
  ['tokens', 'tokens', 'Tokens of every kind'],
  ['turns', 'turns', 'Turns'],
  ['costUsd', 'cost_usd', 'Cost that harnesses reported'],
] as const;

export function usageMetrics(entries: readonly UsageEntry[]): object[] {
  return usageQuerySchema.shape.by.unwrap().options.flatMap((by) => {
    const rows = groupUsage(entries, by);
    const rest = rows.splice(MOST_LABELS);
    if (rest.length > 0) rows.push({ ...sumUsage(rest), name: 'other' });
    return MEASURES.map(([measure, name, help]) =>
      metric(
        'gauge',
        `the_loop_usage_${name}_by_${by}`,
        `${help} in the last ${USAGE_METRIC_DAYS} UTC days.`,
        rows.flatMap(({ name: label, [measure]: value }) =>
          value === undefined ? [] : { labels: { [by]: label }, value },
        ),
      ),
    );
  });
}
