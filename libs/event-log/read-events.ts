import picomatch from 'picomatch';
import { z } from 'zod';
import { parseRef, refKey } from '../platform/refs.ts';
import { parseJson } from '../text/parse-json.ts';
import { chunksBackwards, logFiles } from './log-files.ts';
import { LEVELS, type LogLine, logLineSchema } from './log-line.ts';

/** A file's number and an offset in it. */
export const cursorSchema = z.string().regex(/^\d+:\d+$/);

export const tailSchema = z.object({ events: z.array(logLineSchema), cursor: cursorSchema });
export type Tail = z.infer<typeof tailSchema>;

/** Lines are in the order that Redis took them, and the services' clocks may differ by this much. */
const CLOCK_SLACK_MS = 10 * 60_000;

/** The last matching lines, oldest first. It reads from the end, and skips lines that are not ours. */
export async function readEvents(path: string, filter: EventFilter): Promise<LogLine[]> {
  return (await tailEvents(path, filter)).events;
}

/** Like `readEvents`. Given the cursor of an earlier answer, all matching lines since, across rotations. */
export async function tailEvents(path: string, filter: EventFilter, after?: string): Promise<Tail> {
  const matcher = matcherFor(filter, Date.now());
  const [firstNumber = 0, offset = 0] = after?.split(':').map(Number) ?? [];
  const limit = after === undefined ? filter.limit : 0;
  const found: LogLine[] = [];
  let cursor = '';
  const answer = (): Tail => ({ events: found.reverse(), cursor });

  for await (const file of logFiles(path)) {
    cursor ||= `${file.number}:${file.end}`;
    // An offset past the end means that someone emptied the file.
    const floor = file.number === firstNumber && offset <= file.end ? offset : 0;
    for await (const chunk of chunksBackwards(file, floor)) {
      for (const line of matchesBackwards(chunk, matcher)) if (found.push(line) === limit) return answer();
      const oldest = parseJson(logLineSchema, chunk.slice(0, chunk.indexOf('\n')));
      if (oldest && Date.parse(oldest.ts) < matcher.since - CLOCK_SLACK_MS) return answer();
    }
    if (file.number <= firstNumber) break;
  }
  return answer();
}

function* matchesBackwards(chunk: string, { mayMatch, matches }: Matcher): Generator<LogLine> {
  if (!mayMatch(chunk)) return;
  for (const text of chunk.split('\n').reverse()) {
    const line = text && mayMatch(text) ? parseJson(logLineSchema, text) : undefined;
    if (line && matches(line)) yield line;
  }
}

export const eventFilterSchema = z.object({
  type: z.union([z.string(), z.array(z.string())]).optional(),
  workItem: z.string().optional(),
  deliveryId: z.string().optional(),
  commentAnchor: z.string().optional().describe("The end of a comment's URL, such as `#issuecomment-1`."),
  source: z.string().optional(),
  level: z.enum(LEVELS).optional(),
  since: z.string().optional(),
  /** 0 means all. */
  limit: z.coerce.number().int().min(0).default(50),
});
export type EventFilter = z.infer<typeof eventFilterSchema>;

export class InvalidFilterError extends Error {}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

interface Matcher {
  /** False only for text that holds no matching line. Far cheaper than parsing it. */
  mayMatch(text: string): boolean;
  matches(line: LogLine): boolean;
  since: number;
}

function matcherFor(filter: EventFilter, now: number): Matcher {
  const { source, deliveryId, commentAnchor, level = 'debug' } = filter;
  const globs = [filter.type ?? []].flat().filter(Boolean);
  const isType = globs.length > 0 ? picomatch(globs) : undefined;
  const ref = filter.workItem === undefined ? undefined : refKey(parseRef(filter.workItem));
  const since = filter.since === undefined ? 0 : parseSince(filter.since, now);
  const levels = LEVELS.slice(LEVELS.indexOf(level));
  const clues = [
    ...[ref, deliveryId, commentAnchor, source].map((value) => (value ? [`${plainEnd(value)}"`] : [])),
    level === 'debug' ? [] : levels.map((each) => `"${each}"`),
  ]
    .filter((choices) => choices.length > 0)
    .map((choices) => new RegExp(choices.map((text) => text.replaceAll('.', '\\.')).join('|'), 'i'));
  return {
    since,
    mayMatch: (text) => clues.every((clue) => clue.test(text)) && (!isType || namesType(text, isType)),
    matches: (line) =>
      (!since || Date.parse(line.ts) >= since) &&
      levels.includes(line.level) &&
      (!source || line.source === source) &&
      (!deliveryId || line.delivery_id === deliveryId) &&
      (!commentAnchor || String(line.comment_url).endsWith(commentAnchor)) &&
      (!isType || isType(line.event)) &&
      (!ref || [line.work_item, line.work_items].flat().some((each) => String(each).toLowerCase() === ref)),
  };
}

/** The last characters of a value that no JSON writer escapes. */
function plainEnd(value: string): string {
  return value.split(/[^\w#:.-]/).at(-1) ?? '';
}

function namesType(text: string, isType: (name: string) => boolean): boolean {
  for (const [, name = ''] of text.matchAll(/"event": ?"([^"]*)"/g)) if (isType(name)) return true;
  return false;
}

function parseSince(text: string, now: number): number {
  const [, amount, unit = ''] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  if (amount) return now - Number(amount) * (UNIT_MS[unit] ?? 0);
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(inUtc(text)) : Number.NaN;
  if (Number.isNaN(time))
    throw new InvalidFilterError(`since: "${text}" is neither an ISO time nor an age such as 30s, 15m, 2h or 1d`);
  return time;
}

/** The log is in UTC, so a time with no zone is too. */
function inUtc(time: string): string {
  return /[T ][\d:.]+$/.test(time) ? `${time.replace(' ', 'T')}Z` : time;
}
