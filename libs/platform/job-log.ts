const TIMESTAMP = /^\uFEFF?(\d{4}-\d\d-\d\dT[\d:.]+Z) ?/;
const LONGEST_LINE = 400;
/** Enough for a timestamp and the longest line in any script. */
const LONGEST_LINE_BYTES = 40 + 4 * LONGEST_LINE;
const NEWLINE = 10;

/** Each line of a CI job, cut short, with its time. Works on bytes, so that neither a line without end nor a kept one holds on to the log. */
export async function eachLogLine(
  log: AsyncIterable<Uint8Array>,
  onLine: (line: string, at: number) => void,
): Promise<void> {
  function take(raw: string): void {
    const [stamp = '', time = ''] = TIMESTAMP.exec(raw) ?? [];
    onLine(raw.slice(stamp.length, stamp.length + LONGEST_LINE).trimEnd(), Date.parse(time));
  }
  const line = Buffer.alloc(LONGEST_LINE_BYTES);
  let length = 0;
  for await (const piece of log) {
    const chunk = Buffer.from(piece.buffer, piece.byteOffset, piece.length);
    for (let from = 0; from < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, from);
      length += chunk.copy(line, length, from, end < 0 ? chunk.length : end);
      if (end < 0) break;
      take(line.toString('utf8', 0, length));
      [length, from] = [0, end + 1];
    }
  }
  if (length > 0) take(line.toString('utf8', 0, length));
}
