import { dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { AgentFolder } from '../sandbox/agent-files.ts';

/** Also the longest line that is read. */
const PIECE_BYTES = 4 * 2 ** 20;
/** What is beyond these waits for the next reading. */
const MOST_PIECES = 64;

/** A hook names the transcript, so a confined agent's counts only inside its `home`. */
export function transcriptFolder(home: string | undefined, transcript: string): AgentFolder {
  return new AgentFolder(home ?? dirname(transcript));
}

/** The JSON values on the last lines of a transcript, newest first. None if it cannot be read. */
export function readLastRecords(folder: AgentFolder, path: string, bytes: number): unknown[] {
  return folder.readPart(path, -bytes, bytes).toString('utf8').split('\n').reverse().flatMap(parseJsonLine);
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
export async function* readNewRecords(
  folder: AgentFolder,
  path: string,
  cursor: { offset: number },
  word: RegExp,
): AsyncGenerator<unknown> {
  for (let pieces = 0; pieces < MOST_PIECES; pieces++) {
    const piece = folder.readPart(path, cursor.offset, PIECE_BYTES);
    const isLast = piece.length < PIECE_BYTES;
    const end = piece.lastIndexOf('\n') + 1;
    cursor.offset += end > 0 || isLast ? end : piece.length;
    const lines = piece.toString('utf8', 0, end).split('\n');
    yield* lines.filter((line) => word.test(line)).flatMap(parseJsonLine);
    if (isLast) return;
    await setImmediate();
  }
}
