import { readdirSync } from 'node:fs';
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
