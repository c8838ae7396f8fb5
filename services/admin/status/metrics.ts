import type { FastifyInstance } from 'fastify';
import { AggregatorRegistry, Registry } from 'prom-client';
import { usageQuerySchema } from '../../../libs/api/usage.ts';
import { holdReasonSchema } from '../../../libs/domain/message.ts';
import { activitySchema } from '../../../libs/domain/progress.ts';
import { LATENCY_BUCKETS } from '../../../libs/event-log/totals.ts';
import { platformsInUse } from '../../../libs/platform/registry.ts';
import type { Lane } from '../../../libs/queue/lane.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Quota } from '../../../libs/store/rate-limits.ts';
import { readUsage, type UsageEntry } from '../../../libs/store/usage-ledger.ts';
import { readSessions, type SessionFacts } from '../sessions/facts.ts';
import { activityOf } from '../sessions/view.ts';
import { groupUsage, sumUsage } from './usage.ts';

const USAGE_DAYS = 30;
/** Each label value is a time series, so the smaller users are summed as `other`. */
const MOST_LABELS = USAGE_DAYS;
const MEASURES = [
  ['tokens', 'tokens', 'Tokens of every kind'],
  ['turns', 'turns', 'Turns'],
  ['costUsd', 'cost_usd', 'Cost that harnesses reported'],
] as const;

/** Everything comes from Redis, so the numbers are the same however the services are spread over processes. */
export function registerMetrics(app: FastifyInstance, context: ServiceContext): void {
  app.get('/metrics', { config: { openTo: 'scrapers' } }, async (_request, reply) => {
    const { store, config } = context;
    const sessions = await readSessions(context, await store.records.where('open'));
    const limited = platformsInUse(config()).filter(({ hasQuota }) => hasQuota);
    const metrics = await Promise.all([
      queueMetrics(context, sessions),
      sessionMetrics(sessions, (await store.records.ids('started')).length),
      deliveryMetrics(await store.totals.all()),
      ...limited.map(async ({ name }) => quotaMetrics(name, await store.rateLimits.quota(name))),
      usageMetrics(await readUsage(store, USAGE_DAYS, Date.now())),
    ]);
    const registry = AggregatorRegistry.aggregate([metrics.flat()]);
    return reply.type(Registry.PROMETHEUS_CONTENT_TYPE).send(await registry.metrics());
  });
}

/** In the form that prom-client aggregates. */
function metric(type: string, name: string, help: string, samples: object[]): object {
  const values = samples.map((sample) => ({ labels: {}, ...sample }));
  return { type, name: `the_loop_${name}`, help, aggregator: 'sum', values };
}

/** What is unknown has no sample, since zero would be a figure. */
function gauge(name: string, help: string, value: number | undefined): object {
  return metric('gauge', name, help, value === undefined ? [] : [{ value }]);
}

function gaugeBy(label: string, name: string, help: string, values: (readonly [string, number | undefined])[]): object {
  const samples = values.flatMap(([each, value]) => (value === undefined ? [] : { labels: { [label]: each }, value }));
  return metric('gauge', name, help, samples);
}

async function queueMetrics({ lanes }: ServiceContext, sessions: SessionFacts[]): Promise<object[]> {
  const shared: Lane<unknown>[] = Object.values(lanes).filter((lane) => typeof lane !== 'function');
  const queues = new Map(await Promise.all(shared.map(async (lane) => [lane.name, await backlogsOf(lane)] as const)));
  queues.set(
    'outbox',
    sessions.map(({ waiting }) => ({ length: waiting.length, since: waiting[0]?.acceptedAt })),
  );
  const now = Date.now();
  const each = (add: (sum: number, backlog: Backlog) => number): [string, number][] =>
    [...queues].map(([queue, backlogs]) => [queue, backlogs.reduce(add, 0)]);
  const depths = each((sum, { length }) => sum + length);
  const ages = each((oldest, { since = now }) => Math.max(oldest, (now - since) / 1000));
  return [
    gaugeBy('queue', 'queue_depth', 'Entries waiting.', depths),
    gaugeBy('queue', 'queue_oldest_age_seconds', 'Age of the oldest entry.', ages),
  ];
}

/** What waits under one key. */
type Backlog = { length: number; since: number | undefined };

async function backlogsOf(lane: Lane<unknown>): Promise<Backlog[]> {
  const keys = await lane.pending.ids();
  return Promise.all(
    keys.map(async (key) => ({ length: await lane.length(key), since: (await lane.list(key, 1))[0]?.at })),
  );
}

/** Closed sessions are counted, not read. */
function sessionMetrics(open: SessionFacts[], started: number): object[] {
  const count = (test: (facts: SessionFacts) => unknown): number => open.filter(test).length;
  const closed = Math.max(started - open.length, 0);
  const states = activitySchema.options.map(
    (state) => [state, count((facts) => activityOf(facts) === state) + (state === 'closed' ? closed : 0)] as const,
  );
  const holds = holdReasonSchema.options.map((why) => [why, count(({ hold }) => hold?.reason === why)] as const);
  const overBudget = count(({ wanted }) => wanted.status === 'paused' && wanted.isOverBudget);
  return [
    gaugeBy('state', 'sessions', 'Sessions by what their agent is doing.', states),
    gaugeBy('reason', 'sessions_held', 'Sessions by why their messages wait.', holds),
    gauge('sessions_over_budget', 'Sessions that a budget has paused.', overBudget),
  ];
}

function deliveryMetrics(totals: Map<string, string>): object[] {
  const total = (field: string): number => Number(totals.get(field) ?? 0);
  const latency = 'delivery_latency_seconds';
  return [
    metric('counter', 'give_ups_total', 'Messages given up.', [{ value: total('given-up') }]),
    metric('histogram', latency, 'From accepting a message to its agent having it.', [
      ...LATENCY_BUCKETS.map((bound) => ({
        metricName: `the_loop_${latency}_bucket`,
        labels: { le: Number.isFinite(bound) ? bound : '+Inf' },
        value: total(`le:${bound}`),
      })),
      { metricName: `the_loop_${latency}_sum`, value: total('latency-ms') / 1000 },
      { metricName: `the_loop_${latency}_count`, value: total('le:Infinity') },
    ]),
  ];
}

function quotaMetrics(name: string, { remaining, limit, resetAt, pausedUntil = 0, createdLastHour }: Quota): object[] {
  const pause = Math.max(pausedUntil - Date.now(), 0) / 1000;
  return [
    gauge(`${name}_quota_remaining`, 'Requests left until the quota resets.', remaining),
    gauge(`${name}_quota_limit`, 'Requests in a full quota.', limit),
    gauge(`${name}_quota_reset_timestamp_seconds`, 'When the quota resets.', resetAt && resetAt / 1000),
    gauge(`${name}_pause_seconds`, 'How long a rate limit still stops requests.', pause),
    gauge(`${name}_created_last_hour`, 'Comments and reactions posted in the last hour.', createdLastHour),
  ];
}

export function usageMetrics(entries: readonly UsageEntry[]): object[] {
  return usageQuerySchema.shape.by.unwrap().options.flatMap((by) => {
    const rows = groupUsage(entries, by);
    const rest = rows.splice(MOST_LABELS);
    if (rest.length > 0) rows.push({ ...sumUsage(rest), name: 'other' });
    return MEASURES.map(([measure, name, help]) => {
      const values = rows.map((row) => [row.name, row[measure]] as const);
      return gaugeBy(by, `usage_${name}_by_${by}`, `${help} in the last ${USAGE_DAYS} UTC days.`, values);
    });
  });
}
