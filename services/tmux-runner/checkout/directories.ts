import { lstat, readdir, readFile, rename, rm, rmdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Machine } from '../../../libs/machine/machine.ts';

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

/** Frees `path` and deletes nothing: what is there may be debris, or may be somebody's work. */
export async function setAside(path: string): Promise<void> {
  const stats = await unlessMissing(lstat(path));
  if (!stats) return;
  if (stats.isDirectory() && (await entriesOf(path)).length === 0) return rmdir(path);
  const aside = `${path}~set-aside-${Date.now()}`;
  await rename(path, aside);
  // A worktree's link would now lead to the index and HEAD of its successor.
  const link = join(aside, '.git');
  if ((await unlessMissing(lstat(link)))?.isFile()) await rename(link, `${link}.old`);
}

/** A new name beside `path` for a directory on its way in or out. No checkout or clone has `~` in its name. */
export function scratchFor(path: string): string {
  return `${path}~scratch-${crypto.randomUUID().slice(0, 8)}`;
}

/** Deletes every `scratchFor(path)`, also those that a crash left. Symlinks are unlinked, never followed. */
export async function deleteScratch(machine: Machine, path: string): Promise<void> {
  for (const name of await entriesOf(dirname(path))) {
    if (!name.startsWith(`${basename(path)}~scratch-`)) continue;
    const scratch = join(dirname(path), name);
    const remove = (): Promise<void> => rm(scratch, { recursive: true, force: true, maxRetries: 3 });
    await remove().catch(async () => {
      // Some package managers leave read-only directories.
      await machine.run({ argv: ['chmod', '-R', 'u+rwX', scratch], timeoutMs: 60_000 });
      await remove();
    });
  }
}
