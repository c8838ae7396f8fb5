import { lstat, mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { z } from 'zod';
import type { Machine } from '../../../libs/machine/machine.ts';
import { parseJson } from '../../../libs/text/parse-json.ts';

/** Only "no such file" means absent: any other error is doubt, and is thrown. */
export async function unlessMissing<T>(operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

export async function exists(path: string): Promise<boolean> {
  return (await unlessMissing(lstat(path))) !== undefined;
}

export async function entriesOf(directory: string): Promise<string[]> {
  return (await unlessMissing(readdir(directory))) ?? [];
}

export async function textOf(file: string): Promise<string | undefined> {
  return (await unlessMissing(readFile(file, 'utf8')))?.trim();
}

/** Undefined when the file is missing or does not fit. */
export async function jsonOf<Value>(file: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
  return parseJson(schema, await textOf(file));
}

/** A new name beside `path` for a directory on its way in or out. No checkout or clone has `~` in its name. */
export function scratchFor(path: string): string {
  return `${path}~scratch-${crypto.randomUUID().slice(0, 8)}`;
}

/** Deletes every `scratchFor(path)`, also those that a crash left. */
async function deleteScratch(machine: Machine, path: string): Promise<void> {
  for (const name of await entriesOf(dirname(path))) {
    if (name.startsWith(`${basename(path)}~scratch-`)) await deleteTree(machine, join(dirname(path), name));
  }
}

/** Lets `build` make a directory beside `path` and move it into place, so that a crash leaves no half one there. */
export async function inScratch<T>(machine: Machine, path: string, build: (scratch: string) => Promise<T>): Promise<T> {
  // A git that outlived a crash may still be writing there; a later call gets what this one cannot.
  const sweep = (): Promise<void> => deleteScratch(machine, path).catch(() => undefined);
  await mkdir(dirname(path), { recursive: true });
  await sweep();
  try {
    return await build(scratchFor(path));
  } finally {
    await sweep();
  }
}

/** Symlinks are unlinked, never followed. */
export async function deleteTree(machine: Machine, path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(async () => {
    // Some package managers leave read-only directories.
    await machine.run({ argv: ['chmod', '-R', 'u+rwX', path], timeoutMs: 60_000 });
    await remove();
  });
}
