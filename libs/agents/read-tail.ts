import { open } from 'node:fs/promises';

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
