import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';

/** The JSON values on the last lines of a transcript, newest first. None if it cannot be read. */
export async function readLastRecords(path: string | undefined, bytes: number): Promise<unknown[]> {
  const file = path === undefined ? undefined : await open(path).catch(() => undefined);
  if (!file) return [];
  try {
    const { size } = await file.stat();
    const tail = Buffer.alloc(Math.min(size, bytes));
    await file.read(tail, 0, tail.length, size - tail.length);
    return tail.toString('utf8').split('\n').reverse().flatMap(parseJsonLine);
  } finally {
    await file.close();
  }
}

/** The value, or nothing if it is not JSON. */
export function parseJsonLine(line: string): unknown[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

/** The JSON values on the whole lines from `cursor.offset` on that mention `word`. Moves the cursor past them. */
export async function* readNewRecords(path: string, cursor: { offset: number }, word: RegExp): AsyncGenerator<unknown> {
  const size = (await stat(path).catch(() => undefined))?.size ?? 0;
  if (size <= cursor.offset) return;
  let pieces: Buffer[] = [];
  for await (const chunk of createReadStream(path, { start: cursor.offset }) as AsyncIterable<Buffer>) {
    const end = chunk.lastIndexOf('\n') + 1;
    if (end > 0) {
      const lines = Buffer.concat([...pieces, chunk.subarray(0, end)]);
      pieces = [];
      cursor.offset += lines.length;
      yield* lines
        .toString('utf8')
        .split('\n')
        .filter((line) => word.test(line))
        .flatMap(parseJsonLine);
    }
    pieces.push(chunk.subarray(end));
  }
}
