import { readdirSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { basename, dirname } from 'node:path';

// Old files are numbered upwards and never renamed again, so a rotation is one atomic rename.
const DIGITS = 6;

export function rotatedPath(path: string, number: number): string {
  return `${path}.${String(number).padStart(DIGITS, '0')}`;
}

/** The numbers of the log's old files, oldest first. */
export function rotatedNumbers(path: string): number[] {
  const prefix = `${basename(path)}.`;
  let names: string[] = [];
  try {
    names = readdirSync(dirname(path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
  return names
    .filter((name) => name.startsWith(prefix) && /^\d{6}$/.test(name.slice(prefix.length)))
    .map((name) => Number(name.slice(prefix.length)))
    .sort((a, b) => a - b);
}

/** The number that the current file will get. */
export function nextNumber(rotated: readonly number[]): number {
  return (rotated.at(-1) ?? 0) + 1;
}

const CHUNK_BYTES = 512 * 1024;

export interface LogFile {
  /** Stays the same when the file is rotated. */
  number: number;
  /** Undefined when the file is not there. */
  handle: FileHandle | undefined;
  /** Where its last whole line ends. */
  end: number;
}

/** The log's files as they stood at one moment, newest first. Each is open only during its turn. */
export async function* logFiles(path: string): AsyncGenerator<LogFile> {
  const rotated = rotatedNumbers(path);
  const current = await openFile(path, nextNumber(rotated));
  try {
    if (nextNumber(rotatedNumbers(path)) !== current.number) return yield* logFiles(path);
    yield current;
  } finally {
    await current.handle?.close();
  }
  for (const number of rotated.reverse()) {
    const file = await openFile(rotatedPath(path, number), number);
    try {
      yield file;
    } finally {
      await file.handle?.close();
    }
  }
}

async function openFile(path: string, number: number): Promise<LogFile> {
  const handle = await open(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
    return undefined;
  });
  if (!handle) return { number, handle, end: 0 };
  try {
    for (let end = (await handle.stat()).size; end > 0; end -= 4096) {
      const start = Math.max(end - 4096, 0);
      const newline = (await readRange(handle, start, end)).lastIndexOf('\n');
      if (newline >= 0) return { number, handle, end: start + newline + 1 };
    }
    return { number, handle, end: 0 };
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** Runs of whole lines, from the file's end back to `floor`, where a line begins. */
export async function* chunksBackwards({ handle, end: top }: LogFile, floor: number): AsyncGenerator<string> {
  let rest: Buffer = Buffer.alloc(0);
  for (let end = top; handle && end > floor; end -= CHUNK_BYTES) {
    const start = Math.max(end - CHUNK_BYTES, floor);
    const bytes = Buffer.concat([await readRange(handle, start, end), rest]);
    const firstWhole = start > floor ? bytes.indexOf('\n') + 1 || bytes.length : 0;
    rest = bytes.subarray(0, firstWhole);
    yield bytes.toString('utf8', firstWhole);
  }
}

async function readRange(handle: FileHandle, start: number, end: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(end - start), 0, end - start, start);
  return buffer.subarray(0, bytesRead);
}
