import {
  appendFileSync,
  closeSync,
  fdatasync,
  fstatSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { nextNumber, rotatedNumbers, rotatedPath } from '../../libs/event-log/log-files.ts';

export interface Rotation {
  maxBytes: number;
  keepFiles: number;
}

const NEWLINE = 0x0a;

/**
 * Appends the lines that the file does not have yet, until it is full, and tells how many of them it now has.
 * After a crash or a full disk it ends with the start of these same lines, perhaps torn, and only the rest is
 * written. So a full file is rotated only when it has none of them. Lines must be unique.
 * Nothing is awaited before the write, so a caller's check of the file still holds at the write.
 */
export async function appendOnce(path: string, lines: readonly string[], rotation: Rotation): Promise<number> {
  mkdirSync(dirname(path), { recursive: true });
  const file = openSync(path, 'a+', 0o600);
  try {
    const { size } = fstatSync(file);
    const pieces = lines.map((line) => Buffer.from(`${line}\n`));
    const text = Buffer.concat(pieces);
    const tail = Buffer.alloc(Math.min(size, text.length + 1));
    readSync(file, tail, 0, tail.length, size - tail.length);
    const written = overlap(tail, text);
    if (written === 0 && size >= rotation.maxBytes) {
      rotate(path, rotation.keepFiles);
      return await appendOnce(path, lines, rotation);
    }

    const room = Math.max(rotation.maxBytes - size, 0) + written;
    let [count, end] = [0, 0];
    for (; count < pieces.length && end < room; count++) end += pieces[count]?.length ?? 0;
    const endsInForeignFragment = written === 0 && tail.length > 0 && tail.at(-1) !== NEWLINE;
    appendFileSync(file, Buffer.concat([Buffer.from(endsInForeignFragment ? '\n' : ''), text.subarray(written, end)]));
    await promisify(fdatasync)(file);
    return count;
  } finally {
    closeSync(file);
  }
}

function rotate(path: string, keepFiles: number): void {
  renameSync(path, rotatedPath(path, nextNumber(rotatedNumbers(path))));
  for (const number of rotatedNumbers(path).slice(0, -keepFiles)) rmSync(rotatedPath(path, number), { force: true });
}

/** The length of the longest start of `text` that ends `tail` and begins a line there. */
function overlap(tail: Buffer, text: Buffer): number {
  for (let start = 0; start < tail.length; start = tail.indexOf(NEWLINE, start) + 1 || tail.length) {
    const length = tail.length - start;
    if (length <= text.length && text.compare(tail, start, tail.length, 0, length) === 0) return length;
  }
  return 0;
}
