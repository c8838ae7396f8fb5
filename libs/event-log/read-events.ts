import { open } from 'node:fs/promises';
import { type EventFilter, matcherFor } from './event-filter.ts';
import { type LogLine, logLineSchema } from './log-line.ts';

const CHUNK_BYTES = 256 * 1024;

/** The last matching lines, oldest first. It reads from the end, and skips lines that are not ours. */
export async function readEvents(path: string, filter: EventFilter): Promise<LogLine[]> {
  const matches = matcherFor(filter, Date.now());
  const found: LogLine[] = [];
  for await (const text of linesBackwards(path)) {
    const line = parseLine(text);
    if (line && matches(line) && found.push(line) === filter.limit) break;
  }
  return found.reverse();
}

function parseLine(text: string): LogLine | undefined {
  try {
    return logLineSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

async function* linesBackwards(path: string): AsyncGenerator<string> {
  const file = await open(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  if (!file) return;
  try {
    let rest = Buffer.alloc(0);
    for (let end = (await file.stat()).size; end > 0; end -= CHUNK_BYTES) {
      const chunk = Buffer.alloc(Math.min(end, CHUNK_BYTES));
      await file.read(chunk, 0, chunk.length, end - chunk.length);
      const bytes = Buffer.concat([chunk, rest]);
      const firstWhole = end > CHUNK_BYTES ? bytes.indexOf('\n') + 1 || bytes.length : 0;
      rest = bytes.subarray(0, firstWhole);
      yield* bytes.toString('utf8', firstWhole).split('\n').filter(Boolean).reverse();
    }
  } finally {
    await file.close();
  }
}
