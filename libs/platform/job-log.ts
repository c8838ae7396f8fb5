import { setTimeout as sleep } from 'node:timers/promises';

const TIMESTAMP = /^\uFEFF?(\d{4}-\d\d-\d\dT[\d:.]+Z) ?/;
const LONGEST_LINE = 400;
/** Enough for a timestamp and the longest line in any script. */
const LONGEST_LINE_BYTES = 40 + 4 * LONGEST_LINE;
const NEWLINE = 10;
/** At most 50 MB a second, since a fast host would otherwise keep the thread that deliveries need busy. */
const PACE = { bytes: 250_000, restMs: 5 };

/** The lines that hold one of `marks`, and the `count` lines before each of them and before the log's end. */
interface Wanted {
  marks: readonly string[];
  count: number;
}

/**
 * The wanted lines of a CI job and some others, cut short, with their times. The rest is never decoded, since deliveries
 * share this process. Works on bytes, so that neither a line without end nor a kept one holds on to the log.
 */
export async function eachLogLine(
  log: AsyncIterable<Uint8Array>,
  wanted: Wanted,
  onLine: (line: string, at: number) => void,
): Promise<void> {
  function take(raw: string): void {
    const [stamp = '', time = ''] = TIMESTAMP.exec(raw) ?? [];
    onLine(raw.slice(stamp.length, stamp.length + LONGEST_LINE).trimEnd(), Date.parse(time));
  }
  const line = Buffer.alloc(LONGEST_LINE_BYTES);
  let [length, sinceRest] = [0, 0];
  for await (const piece of log) {
    const chunk = Buffer.from(piece.buffer, piece.byteOffset, piece.length);
    const skip = skipperIn(chunk, wanted);
    for (let from = 0; from < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, from);
      length += chunk.copy(line, length, from, end < 0 ? chunk.length : end);
      if (end < 0) break;
      take(line.toString('utf8', 0, length));
      [length, from] = [0, skip(end + 1)];
    }
    sinceRest += chunk.length;
    if (sinceRest < PACE.bytes) continue;
    sinceRest = 0;
    await sleep(PACE.restMs);
  }
  if (length > 0) take(line.toString('utf8', 0, length));
}

/** Gives the start of the next line to take, from the start of any line on. The chunk's end counts as a mark. */
function skipperIn(chunk: Buffer, { marks, count }: Wanted): (from: number) => number {
  const found = marks.map((mark) => ({ mark, at: -1 }));
  let nextMark = -1;
  return (from) => {
    if (from <= nextMark) return from;
    for (const each of found.filter(({ at }) => at < from)) {
      const at = chunk.indexOf(each.mark, from);
      each.at = at < 0 ? chunk.length : at;
    }
    nextMark = Math.min(chunk.length, ...found.map(({ at }) => at));
    let lineEnd = nextMark;
    for (let lines = 0; lines <= count && lineEnd >= from; lines++) lineEnd = chunk.lastIndexOf(NEWLINE, lineEnd - 1);
    return lineEnd + 1;
  };
}
