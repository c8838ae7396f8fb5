import type { UsageOverview, UsageRows } from '../../../libs/api/usage.ts';
import { addUsage, isNoUsage, NO_USAGE, type Usage } from '../../../libs/domain/usage.ts';
import type { Store } from '../../../libs/store/store.ts';
import { lastDays, readDayTotal, readUsage } from '../../../libs/store/usage-ledger.ts';
import { groupUsage, largestFirst, MOST_ROWS, outcomesOf, sumUsage, withOther } from '../status/usage.ts';
import { COST_UNITS_PER_USD, countsOf, USAGE_DAYS } from './row.ts';

/** The same figures as the whole ledger gives, from the listing's sums. */
export async function readListedUsage(store: Store, counts: Map<string, number>): Promise<UsageOverview> {
  const days = lastDays(USAGE_DAYS, Date.now());
  const [largest, daily] = await Promise.all([
    store.listing.ids({ order: 'usage' }, 0, MOST_ROWS).then((itemIds) => readUsage(store, days, itemIds)),
    Promise.all(days.toReversed().map(async (name) => ({ name, ...sumUsage([await readDayTotal(store, name)]) }))),
  ]);
  const [repositories, starters] = [rowsBy(counts, 'repository'), rowsBy(counts, 'starter')];
  const total = sumUsage(repositories);
  const milestones = Object.fromEntries(countsOf(counts, 'milestone').map(({ parts, count }) => [parts[0], count]));
  return {
    days: USAGE_DAYS,
    total,
    outcomes: outcomesOf(milestones, total),
    groups: {
      day: daily.filter((row) => !isNoUsage(row)),
      item: withOther(groupUsage(largest, 'item'), total),
      repository: withOther(repositories, total),
      starter: withOther(starters, total),
    },
  };
}

function rowsBy(counts: Map<string, number>, by: string): UsageRows {
  const sums = new Map<string, Usage>();
  for (const { parts, count } of countsOf(counts, 'usage')) {
    const [group, name = '', measure = ''] = parts;
    const amount = measure === 'costUsd' ? count / COST_UNITS_PER_USD : count;
    if (group === by) sums.set(name, addUsage(sums.get(name) ?? NO_USAGE, { [measure]: amount }));
  }
  return [...sums].map(([name, usage]) => ({ name, ...sumUsage([usage]) })).sort(largestFirst);
}
