import type { Facet } from '../../../libs/api/console.ts';
import { attentionKindSchema } from '../../../libs/api/diagnosis.ts';
import type { Config } from '../../../libs/config/schema.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { NO_USAGE, totalTokens, USAGE_MEASURES } from '../../../libs/domain/usage.ts';
import { formatRepository } from '../../../libs/platform/refs.ts';
import type { ListingRow } from '../../../libs/store/listing.ts';
import type { UsageEntry } from '../../../libs/store/usage-ledger.ts';
import type { SessionFacts } from '../sessions/facts.ts';
import { activityOf, branchOf, statusOf } from '../sessions/view.ts';
import { needsOf, needsOfUnstarted } from '../status/needs.ts';
import { groupUsage, sumMilestones, sumUsage } from '../status/usage.ts';

/** The period whose usage the listing sums. */
export const USAGE_DAYS = 30;
/** Counts are whole numbers. */
export const COST_UNITS_PER_USD = 1e9;

/** A count's name is its kind and what it is of, with tabs between. */
export function countName(...parts: string[]): string {
  return parts.join('\t');
}

/** The counts of one kind, each with the other parts of its name. */
export function countsOf(counts: Map<string, number>, kind: string): { parts: string[]; count: number }[] {
  return [...counts].flatMap(([name, count]) =>
    name.startsWith(`${kind}\t`) ? { parts: name.split('\t').slice(1), count } : [],
  );
}

export function facetTag(facet: Facet, value: string): string {
  return `${facet}=${value.trim().toLowerCase()}`;
}

interface Sources {
  record: WorkItemRecord | undefined;
  facts: SessionFacts | undefined;
  usage: UsageEntry[];
}

/** A row holds nothing that changes with the clock or with a runner's presence: those are judged when it is read. */
export function rowOf({ record, facts, usage }: Sources, config: Config): ListingRow | undefined {
  const row: ListingRow = { tags: [], orders: {}, counts: {}, line: '' };
  const needs = [
    ...(facts ? needsOf({ ...facts, isRunnerAway: false, hold: facts.state?.hold }, config, 0) : []),
    ...(record ? needsOfUnstarted(record) : []),
  ];
  if (needs.length > 0)
    row.orders.needs = Math.min(...needs.map(({ kind }) => attentionKindSchema.options.indexOf(kind)));
  if (facts) addSession(row, facts);
  if (usage.length > 0) addUsage(row, usage);
  return Object.keys(row.orders).length > 0 ? row : undefined;
}

function addSession(row: ListingRow, facts: SessionFacts): void {
  const { ref, record, wanted, state, waiting } = facts;
  const { tags, orders, counts } = row;
  const [status, isOpen] = [statusOf(facts), wanted.status !== 'closed'];
  const facets: [Facet, string][] = [
    ['repository', formatRepository(record.item)],
    ['agent', wanted.harness],
    ['state', status === 'active' ? activityOf(facts) : status],
  ];
  if (isOpen) facets.push(['state', 'open']);
  for (const [facet, value] of facets) {
    tags.push(facetTag(facet, value));
    counts[countName(facet, value)] = 1;
  }
  const words = [ref, record.item.title, wanted.startedBy, branchOf(facts)].join(' ').toLowerCase();
  row.line = [words.replace(/\s+/g, ' '), ...tags, ''].join('\n');
  const used = record.spending?.total ?? NO_USAGE;
  orders.recent = Math.max(wanted.createdAt, wanted.lastEventAt ?? 0);
  orders.created = wanted.createdAt;
  orders.cost = used.costUsd ?? 0;
  orders.tokens = totalTokens(used);
  counts[countName('activity', isOpen ? activityOf(facts) : 'closed')] = 1;
  if (!isOpen) return;

  tags.push(`runner=${wanted.runner}`);
  if (state?.degraded) tags.push('degraded');
  if (state?.hold?.reason !== 'paused') orders.held = state?.hold?.since;
  orders.waiting = waiting[0]?.acceptedAt;
  counts.waiting = waiting.length;
  counts['over-budget'] = Number(wanted.status === 'paused' && wanted.isOverBudget === true);
  if (state?.hold || waiting.length > 0)
    counts[countName('hold', state?.hold?.reason ?? '', waiting.length > 0 ? wanted.runner : '')] = 1;
}

function addUsage({ orders, counts }: ListingRow, entries: UsageEntry[]): void {
  const { tokens, turns } = sumUsage(entries.map(({ usage }) => usage));
  // Turns break a tie.
  orders.usage = tokens + turns / 1e6;
  for (const by of ['repository', 'starter'] as const)
    for (const row of groupUsage(entries, by))
      for (const measure of USAGE_MEASURES)
        counts[countName('usage', by, row.name, measure)] =
          (row[measure] ?? 0) * (measure === 'costUsd' ? COST_UNITS_PER_USD : 1);
  for (const [name, amount] of Object.entries(sumMilestones(entries))) counts[countName('milestone', name)] = amount;
}
