import { closeSync, fstatSync, openSync, readdirSync, readFileSync, readSync, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';

export interface Marks {
  has(mark: string): boolean;
}

/** Collects what `find` sees in a folder's JSON lines. Each byte is read once, so asking costs the same all run long. */
export function followMarks(folder: string, find: (lines: string) => string[], cleanUps: (() => unknown)[]): Marks {
  const marks = new Set<string>();
  const changed = new Set<string>();
  /** By inode, which a file keeps when it is rotated. */
  const offsets = new Map<number, number>();
  const watcher = watch(folder, (_, name) => name?.includes('.jsonl') && changed.add(name));
  cleanUps.push(() => watcher.close());

  function readNew(name: string): void {
    const file = openSync(join(folder, name), 'r');
    const { ino, size } = fstatSync(file);
    const offset = offsets.get(ino) ?? 0;
    const buffer = Buffer.allocUnsafe(size - offset);
    const read = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, offset));
    closeSync(file);
    const end = read.lastIndexOf('\n') + 1;
    offsets.set(ino, offset + end);
    // A copy, since a part of a string keeps all of it alive.
    for (const mark of find(read.toString('utf8', 0, end))) marks.add(Buffer.from(mark).toString());
  }

  return {
    has(mark) {
      for (const name of changed) {
        changed.delete(name);
        try {
          readNew(name);
        } catch (error) {
          if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
        }
      }
      return marks.has(mark);
    },
  };
}

/** Its rotated files, oldest first, and then the current one. */
export function readEventLog(path: string): string[] {
  const rotated = readdirSync(dirname(path)).filter((name) => name.startsWith(`${basename(path)}.`));
  return [...rotated.sort(), basename(path)].map((name) => readFileSync(join(dirname(path), name), 'utf8'));
}
