import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { parseJsonLine } from '../read-tail.ts';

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
