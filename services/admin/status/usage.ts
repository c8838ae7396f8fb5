import type { UsageFigures, UsageQuery, UsageReport } from '../../../libs/api/usage.ts';
import { addUsage, NO_USAGE, totalTokens, type Usage } from '../../../libs/domain/usage.ts';
import { formatRef, parseRef } from '../../../libs/platform/refs.ts';
import { DEFAULT_PLATFORM } from '../../../libs/platform/registry.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { readUsage, type UsageEntry } from '../../../libs/store/usage-ledger.ts';

const NOT_THE_REPOSITORY = new RegExp(`^${DEFAULT_PLATFORM.name}:|#\\d+$`, 'g');

export async function reportUsage(
  { store, config }: ServiceContext,
  { by, days, ref }: UsageQuery,
): Promise<UsageReport> {
  const named = ref === undefined ? undefined : parseRef(ref, config());
  const entries = await readUsage(store, days, Date.now());
  // The ledger outlives the records, so a forgotten work item is found by its name.
  const [knownId, name] = named ? [await store.itemIdOf(named), formatRef(named).toLowerCase()] : [];
  const chosen = entries.filter((entry) => !named || entry.itemId === knownId || entry.ref.toLowerCase() === name);
  return { by, days, rows: groupUsage(chosen, by), total: sumUsage(chosen.map(({ usage }) => usage)) };
}

/** `entries` come oldest first, so a renamed work item counts under its latest name. */
export function groupUsage(entries: readonly UsageEntry[], by: UsageQuery['by']): UsageReport['rows'] {
  const latestRefs = new Map(entries.map(({ itemId, ref }) => [itemId, ref]));
  const groups = new Map<string, Usage[]>();
  for (const { day, itemId, usage } of entries) {
    const item = latestRefs.get(itemId) ?? itemId;
    const name = { day, item, repository: item.replace(NOT_THE_REPOSITORY, '') }[by];
    const group = groups.get(name) ?? [];
    group.push(usage);
    groups.set(name, group);
  }
  const rows = [...groups].map(([name, usages]) => ({ name, ...sumUsage(usages) }));
  return rows.sort((a, b) =>
    by === 'day'
      ? b.name.localeCompare(a.name)
      : b.tokens - a.tokens || b.turns - a.turns || a.name.localeCompare(b.name),
  );
}

export function sumUsage(usages: readonly Usage[]): UsageFigures {
  const sum = usages.reduce(addUsage, NO_USAGE);
  // Sums of binary fractions would print as 0.30000000000000004.
  return { ...sum, costUsd: sum.costUsd && Number(sum.costUsd.toFixed(9)), tokens: totalTokens(sum) };
}
