import type {
  Outcomes,
  UsageFigures,
  UsageOverview,
  UsageQuery,
  UsageReport,
  UsageRows,
} from '../../../libs/api/usage.ts';
import { MILESTONES, type Milestones } from '../../../libs/domain/milestones.ts';
import { addUsage, isNoUsage, NO_USAGE, totalTokens, type Usage, usageSince } from '../../../libs/domain/usage.ts';
import { formatRef, parseRef } from '../../../libs/platform/refs.ts';
import { DEFAULT_PLATFORM } from '../../../libs/platform/registry.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { lastDays, readUsage, type UsageEntry } from '../../../libs/store/usage-ledger.ts';

const NOT_THE_REPOSITORY = new RegExp(`^${DEFAULT_PLATFORM.name}:|#\\d+$`, 'g');
/** In metrics each row is a time series. */
export const MOST_ROWS = 30;

export async function reportUsage(
  { store, config }: ServiceContext,
  { by, days, ref }: UsageQuery,
): Promise<UsageReport> {
  const named = ref === undefined ? undefined : parseRef(ref, config());
  const entries = await readUsage(store, lastDays(days, Date.now()));
  // The ledger outlives the records, so a forgotten work item is found by its name.
  const [knownId, name] = named ? [await store.itemIdOf(named), formatRef(named).toLowerCase()] : [];
  const chosen = entries.filter((entry) => !named || entry.itemId === knownId || entry.ref.toLowerCase() === name);
  const total = sumUsage(chosen.map(({ usage }) => usage));
  return { by, days, rows: groupUsage(chosen, by), total, outcomes: outcomesOf(sumMilestones(chosen), total) };
}

export function overviewOf(entries: readonly UsageEntry[], days: number): UsageOverview {
  const total = sumUsage(entries.map(({ usage }) => usage));
  const largest = (by: UsageQuery['by']): UsageRows => withOther(groupUsage(entries, by), total);
  const groups = {
    day: groupUsage(entries, 'day'),
    item: largest('item'),
    repository: largest('repository'),
    starter: largest('starter'),
  };
  return { days, total, groups, outcomes: outcomesOf(sumMilestones(entries), total) };
}

/** `entries` come oldest first, so a renamed work item counts under its latest name. */
export function groupUsage(entries: readonly UsageEntry[], by: UsageQuery['by']): UsageRows {
  const latestRefs = new Map(entries.map(({ itemId, ref }) => [itemId, ref]));
  const groups = new Map<string, Usage[]>();
  for (const { day, itemId, usage, starter = 'unknown' } of entries) {
    if (isNoUsage(usage)) continue;
    const item = latestRefs.get(itemId) ?? itemId;
    const name = by === 'repository' ? item.replace(NOT_THE_REPOSITORY, '') : { day, item, starter }[by];
    const group = groups.get(name) ?? [];
    group.push(usage);
    groups.set(name, group);
  }
  const rows = [...groups].map(([name, usages]) => ({ name, ...sumUsage(usages) }));
  return rows.sort(by === 'day' ? (a, b) => b.name.localeCompare(a.name) : largestFirst);
}

export function largestFirst(a: UsageRows[number], b: UsageRows[number]): number {
  return b.tokens - a.tokens || b.turns - a.turns || a.name.localeCompare(b.name);
}

/** The first rows, and whatever they leave of the total. */
export function withOther(rows: UsageRows, total: Usage): UsageRows {
  const first = rows.slice(0, MOST_ROWS);
  const rest = sumUsage([usageSince(sumUsage(first), total)]);
  return first.length < MOST_ROWS || isNoUsage(rest) ? first : [...first, { ...rest, name: 'other' }];
}

export function sumUsage(usages: readonly Usage[]): UsageFigures {
  const sum = usages.reduce(addUsage, NO_USAGE);
  // Sums of binary fractions would print as 0.30000000000000004.
  return { ...sum, costUsd: Number(sum.costUsd?.toFixed(9)) || undefined, tokens: totalTokens(sum) };
}

export function sumMilestones(entries: readonly UsageEntry[]): Milestones {
  return Object.fromEntries(
    MILESTONES.map((name) => [name, entries.reduce((sum, { milestones }) => sum + (milestones?.[name] ?? 0), 0)]),
  );
}

export function outcomesOf(milestones: Milestones, { costUsd }: Usage): Outcomes {
  const { started = 0, opened = 0, merged = 0, firstPulls = 0, firstPullMs = 0 } = milestones;
  return {
    ...{ started, opened, merged },
    secondsToFirstPull: firstPulls > 0 ? Math.round(firstPullMs / firstPulls) / 1000 : null,
    costPerMergeUsd: merged > 0 && costUsd ? Number((costUsd / merged).toFixed(9)) : null,
  };
}
