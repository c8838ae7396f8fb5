import type { FastifyInstance } from 'fastify';
import { AggregatorRegistry, Registry } from 'prom-client';
import type { UsageOverview } from '../../../libs/api/usage.ts';
import { holdReasonSchema } from '../../../libs/domain/message.ts';
import { activitySchema } from '../../../libs/domain/progress.ts';
import { LATENCY_BUCKETS } from '../../../libs/event-log/totals.ts';
import { platformsInUse } from '../../../libs/platform/registry.ts';
import type { Lane } from '../../../libs/queue/lane.ts';
import type { Quota } from '../../../libs/store/rate-limits.ts';
import { type KnownRunner, listRunners } from '../../../libs/store/runners.ts';
import type { AdminContext } from '../api.ts';
import { countName, countsOf } from '../listing/row.ts';
import { readListedUsage } from '../listing/usage.ts';

const MEASURES = [
  ['tokens', 'tokens', 'Tokens of every kind'],
  ['turns', 'turns', 'Turns'],
  ['costUsd', 'cost_usd', 'Cost that harnesses reported'],
] as const;

/** Everything comes from Redis, so the numbers are the same however the services are spread over processes. */
export function registerMetrics(app: FastifyInstance, context: AdminContext): void {
  app.get('/metrics', { config: { openTo: 'scrapers' } }, async (_request, reply) => {
    const { store, config } = context;
    const counts = await (await context.listing.current()).counts();
    const limited = platformsInUse(config()).filter(({ hasQuota }) => hasQuota);
    const metrics = await Promise.all([
      queueMetrics(context, counts),
      listRunners(store).then((runners) => sessionMetrics(counts, runners)),
      store.totals.all().then(deliveryMetrics),
      ...limited.map(async ({ name }) => quotaMetrics(name, await store.rateLimits.quota(name))),
      readListedUsage(store, counts).then(usageMetrics),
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

async function queueMetrics({ lanes, store }: AdminContext, counts: Map<string, number>): Promise<object[]> {
  const shared: Lane<unknown>[] = Object.values(lanes).filter((lane) => typeof lane !== 'function');
  const queues = new Map(await Promise.all(shared.map(async (lane) => [lane.name, await backlogsOf(lane)] as const)));
  queues.set('outbox', [{ length: counts.get('waiting') ?? 0, since: await store.listing.lowestScore('waiting') }]);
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

function sessionMetrics(counts: Map<string, number>, runners: KnownRunner[]): object[] {
  const states = activitySchema.options.map((state) => [state, counts.get(countName('activity', state)) ?? 0] as const);
  const held = new Map<string | undefined, number>();
  for (const { parts, count } of countsOf(counts, 'hold')) {
    const [own, awaited] = parts;
    const reason =
      awaited && !runners.some(({ name, isPresent }) => name === awaited && isPresent) ? 'runner-away' : own;
    held.set(reason, (held.get(reason) ?? 0) + count);
  }
  const holds = holdReasonSchema.options.map((why) => [why, held.get(why) ?? 0] as const);
  const overBudget = counts.get('over-budget') ?? 0;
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

export function usageMetrics({ days, groups, outcomes }: UsageOverview): object[] {
  const period = `in the last ${days} UTC days.`;
  const grouped = Object.entries(groups).flatMap(([by, rows]) =>
    MEASURES.map(([measure, name, help]) => {
      const values = rows.map((row) => [row.name, row[measure]] as const);
      return gaugeBy(by, `usage_${name}_by_${by}`, `${help} ${period}`, values);
    }),
  );
  const { started, opened, merged, secondsToFirstPull, costPerMergeUsd } = outcomes;
  const counted = Object.entries({ started, opened, merged });
  return [
    ...grouped,
    gaugeBy('outcome', 'outcomes', `Sessions started, and pull requests opened and merged, ${period}`, counted),
    gauge(
      'first_pull_request_seconds',
      `Mean time from a start to its first pull request ${period}`,
      secondsToFirstPull ?? undefined,
    ),
    gauge('cost_per_merge_usd', `Reported cost over merged pull requests ${period}`, costPerMergeUsd ?? undefined),
  ];
}
