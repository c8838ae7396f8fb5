import { z } from 'zod';
import { type EventFilter, type Matcher, matcherFor } from './event-filter.ts';
import { chunksBackwards, logFiles } from './log-files.ts';
import { type LogLine, logLineSchema } from './log-line.ts';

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
      const oldest = parseLine(chunk.slice(0, chunk.indexOf('\n')));
      if (oldest && Date.parse(oldest.ts) < matcher.since - CLOCK_SLACK_MS) return answer();
    }
    if (file.number <= firstNumber) break;
  }
  return answer();
}

function* matchesBackwards(chunk: string, { mayMatch, matches }: Matcher): Generator<LogLine> {
  if (!mayMatch(chunk)) return;
  for (const text of chunk.split('\n').reverse()) {
    const line = text && mayMatch(text) ? parseLine(text) : undefined;
    if (line && matches(line)) yield line;
  }
}

function parseLine(text: string): LogLine | undefined {
  try {
    return logLineSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
