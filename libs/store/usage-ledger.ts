import { MILESTONES, type Milestones } from '../domain/milestones.ts';
import { addUsage, dayOf, NO_USAGE, USAGE_MEASURES, type Usage } from '../domain/usage.ts';
import { repositoryOf } from '../domain/work-item.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';
import { Directory } from './table.ts';
import type { Transaction } from './transaction.ts';

// One hash a day, with a field for each work item and measure. It outlives the work items' records.

export interface UsageEntry {
  day: string;
  itemId: string;
  ref: string;
  /** Who started its session. */
  starter?: string;
  usage: Usage;
  milestones?: Milestones;
}

const EVERYONE = 'all';
const DAY_MS = 86_400_000;

export function recordUsage(transaction: Transaction, entry: UsageEntry, keepDays: number): void {
  const { day, itemId, ref, starter, usage, milestones = {} } = entry;
  const key = keys.usage(day);
  transaction.add('HSET', key, `${itemId} ref`, ref, ...(starter ? [`${itemId} starter`, starter] : []));
  for (const [name, amount] of Object.entries(milestones))
    if (amount) transaction.add('HINCRBYFLOAT', key, `${itemId} ${name}`, amount);
  for (const measure of USAGE_MEASURES) {
    const amount = usage[measure];
    for (const owner of amount ? [itemId, repositoryOf(itemId), EVERYONE] : [])
      transaction.add('HINCRBYFLOAT', key, `${owner} ${measure}`, amount ?? 0);
  }
  transaction.add('PEXPIREAT', key, Date.parse(day) + (keepDays + 1) * DAY_MS);
}

/** `owner` is a `repositoryKey`. */
export async function readDayTotal({ redis }: Store, day: string, owner = EVERYONE): Promise<Usage> {
  const amounts = await redis.hmget(keys.usage(day), ...USAGE_MEASURES.map((measure) => `${owner} ${measure}`));
  return toUsage((measure) => amounts[USAGE_MEASURES.indexOf(measure)]);
}

/** The `count` days up to `now`, oldest first. */
export function lastDays(count: number, now: number): string[] {
  return Array.from({ length: count }, (_, index) => dayOf(now - (count - 1 - index) * DAY_MS));
}

/** An entry for each day and work item, or for just these work items, in the order of the days. */
export async function readUsage({ redis }: Store, days: string[], itemIds?: string[]): Promise<UsageEntry[]> {
  const entries = await Promise.all(
    days.map(async (day) => {
      const ledger = new Directory(redis, keys.usage(day));
      const fields = await (itemIds ? readFieldsOf(ledger, itemIds) : ledger.all());
      return [...fields].flatMap(([field, ref]): UsageEntry[] => {
        if (!field.endsWith(' ref')) return [];
        const itemId = field.slice(0, -' ref'.length);
        const read = (name: string): string | undefined => fields.get(`${itemId} ${name}`);
        const milestones = Object.fromEntries(MILESTONES.map((name) => [name, Number(read(name) ?? 0)]));
        return [{ day, itemId, ref, starter: read('starter'), usage: toUsage(read), milestones }];
      });
    }),
  );
  return entries.flat();
}

/** Most work items have nothing on most days, so one field is asked for first. */
async function readFieldsOf(ledger: Directory, itemIds: string[]): Promise<Map<string, string>> {
  const refs = await ledger.getMany(itemIds.map((itemId) => `${itemId} ref`));
  const names = ['ref', 'starter', ...USAGE_MEASURES, ...MILESTONES];
  const present = itemIds.filter((itemId) => refs.has(`${itemId} ref`));
  return ledger.getMany(present.flatMap((itemId) => names.map((name) => `${itemId} ${name}`)));
}

function toUsage(read: (measure: keyof Usage) => string | null | undefined): Usage {
  return addUsage(NO_USAGE, Object.fromEntries(USAGE_MEASURES.map((measure) => [measure, Number(read(measure) ?? 0)])));
}
