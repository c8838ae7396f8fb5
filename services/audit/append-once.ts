import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';

/**
 * Appends the lines that the file does not have yet. After a crash or a full disk it ends with the start of
 * these same lines, perhaps torn, and only the rest is written. Lines must be unique.
 */
export async function appendOnce(path: string, lines: readonly string[]): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const file = await open(path, 'a+', 0o600);
  try {
    const text = Buffer.from(lines.map((line) => `${line}\n`).join(''));
    const tail = await readTail(file, text.length + 1);
    const written = overlap(tail, text);
    const endsInForeignFragment = written === 0 && tail.length > 0 && tail.at(-1) !== NEWLINE;
    await file.appendFile(endsInForeignFragment ? Buffer.concat([Buffer.of(NEWLINE), text]) : text.subarray(written));
    await file.datasync();
  } finally {
    await file.close();
  }
}

const NEWLINE = 0x0a;

async function readTail(file: FileHandle, bytes: number): Promise<Buffer> {
  const { size } = await file.stat();
  const tail = Buffer.alloc(Math.min(size, bytes));
  await file.read(tail, 0, tail.length, size - tail.length);
  return tail;
}

/** The length of the longest start of `text` that ends `tail` and begins a line there. */
function overlap(tail: Buffer, text: Buffer): number {
  for (let start = 0; start < tail.length; start = tail.indexOf(NEWLINE, start) + 1 || tail.length) {
    const length = tail.length - start;
    if (length <= text.length && text.compare(tail, start, tail.length, 0, length) === 0) return length;
  }
  return 0;
}
