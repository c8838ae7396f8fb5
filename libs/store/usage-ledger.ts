import { addUsage, dayOf, NO_USAGE, USAGE_MEASURES, type Usage } from '../domain/usage.ts';
import { repositoryOf } from '../domain/work-item.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

// One hash a day, with a field for each work item and measure. It outlives the work items' records.

export interface UsageEntry {
  day: string;
  itemId: string;
  ref: string;
  usage: Usage;
}

const EVERYONE = 'all';
const DAY_MS = 86_400_000;

export function recordUsage(transaction: Transaction, { day, itemId, ref, usage }: UsageEntry, keepDays: number): void {
  const key = keys.usage(day);
  transaction.add('HSET', key, `${itemId} ref`, ref);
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

/** An entry for each work item and day, oldest first, for the `days` up to `now`. */
export async function readUsage({ redis }: Store, days: number, now: number): Promise<UsageEntry[]> {
  const wanted = Array.from({ length: days }, (_, index) => dayOf(now - (days - 1 - index) * DAY_MS));
  const entries = await Promise.all(
    wanted.map(async (day) => {
      const fields = await redis.hgetall(keys.usage(day));
      return Object.entries(fields).flatMap(([field, ref]) => {
        const [itemId = '', name] = field.split(' ');
        return name === 'ref' ? { day, itemId, ref, usage: toUsage((measure) => fields[`${itemId} ${measure}`]) } : [];
      });
    }),
  );
  return entries.flat();
}

function toUsage(read: (measure: keyof Usage) => string | null | undefined): Usage {
  return addUsage(NO_USAGE, Object.fromEntries(USAGE_MEASURES.map((measure) => [measure, Number(read(measure) ?? 0)])));
}
