import picomatch from 'picomatch';
import { z } from 'zod';
import { parseRef, refKey } from '../domain/ref.ts';
import { LEVELS, type LogLine } from './log-line.ts';

export const eventFilterSchema = z.object({
  type: z.union([z.string(), z.array(z.string())]).optional(),
  workItem: z.string().optional(),
  deliveryId: z.string().optional(),
  source: z.string().optional(),
  level: z.enum(LEVELS).optional(),
  since: z.string().optional(),
  /** 0 means all. */
  limit: z.coerce.number().int().min(0).default(50),
});
export type EventFilter = z.infer<typeof eventFilterSchema>;

export class InvalidFilterError extends Error {}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function matcherFor(filter: EventFilter, now: number): (line: LogLine) => boolean {
  const globs = [filter.type ?? []].flat().filter(Boolean);
  const isType = globs.length > 0 ? picomatch(globs) : undefined;
  const ref = filter.workItem === undefined ? undefined : refKey(parseRef(filter.workItem));
  const since = filter.since === undefined ? '' : new Date(parseSince(filter.since, now)).toISOString();
  const lowestLevel = LEVELS.indexOf(filter.level ?? 'debug');
  return (line) =>
    line.ts >= since &&
    LEVELS.indexOf(line.level) >= lowestLevel &&
    (!filter.source || line.source === filter.source) &&
    (!filter.deliveryId || line.delivery_id === filter.deliveryId) &&
    (!isType || isType(line.event)) &&
    (!ref || [line.work_item, line.work_items].flat().some((each) => String(each).toLowerCase() === ref));
}

function parseSince(text: string, now: number): number {
  const [, amount, unit = ''] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  if (amount) return now - Number(amount) * (UNIT_MS[unit] ?? 0);
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(time))
    throw new InvalidFilterError(`since: "${text}" is neither an ISO time nor an age such as 30s, 15m, 2h or 1d`);
  return time;
}
