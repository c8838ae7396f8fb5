import { createHash } from 'node:crypto';
import { chmod, lstat, mkdir, realpath, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import type { Config } from '../../../libs/config/schema.ts';
import { gapSchema } from '../../../libs/domain/checkout.ts';
import type { Machine } from '../../../libs/machine/machine.ts';
import { entriesOf, exists, jsonOf, unlessMissing } from './directories.ts';

export interface Workspace {
  /** A real path. */
  root: string;
  /** The root as the operator wrote it, which may lead through a symlink. */
  configuredRoot: string;
  machine: Machine;
}

/** Under the root, which may hold other things and so keeps its mode. */
export const FOLDERS = {
  worktree: '.worktrees',
  clone: '.work-items',
  mirrors: '.mirrors',
  setAside: '.set-aside',
  incoming: '.incoming',
  records: '.records',
  unfinished: '.unfinished',
  locks: '.locks',
};

/** With checkouts off it still holds the mirrors through which agents fetch and push. */
export function workspaceRootOf({ routing, state }: Config): string {
  return routing.workspace.root ?? join(state.root, 'workspace');
}

export async function openWorkspace(configuredRoot: string, machine: Machine): Promise<Workspace> {
  await mkdir(configuredRoot, { recursive: true, mode: 0o700 });
  return { machine, configuredRoot, root: await realpath(configuredRoot) };
}

/** Makes one of our folders, which no other user may enter. */
export async function ownFolder({ root }: Workspace, name: keyof typeof FOLDERS): Promise<string> {
  const folder = join(root, FOLDERS[name]);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/** Earlier releases left their checkouts open to other users, and the clones under `<root>/<host>` too. */
export async function closeToOthers({ root }: Workspace): Promise<void> {
  for (const name of [...Object.values(FOLDERS), ...(await entriesOf(join(root, FOLDERS.worktree)))]) {
    const stats = await unlessMissing(lstat(join(root, name)));
    if (stats?.isDirectory() && stats.mode & 0o077) await chmod(join(root, name), 0o700);
  }
}

/** A short name for any text that is safe in a path and in a ref. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** A holder renews its lock every second, so one that was killed is in the way for this long. */
const STALE_MS = 8_000;

/** The last in line for each lock. Callers in one process take turns here and do not poll. */
const lines = new Map<string, Promise<unknown>>();

/** Runs `action` while no other caller, in any process, holds `directory`. Lock a checkout before all else. */
export async function withLock<T>(workspace: Workspace, directory: string, action: () => Promise<T>): Promise<T> {
  const file = join(await ownFolder(workspace, 'locks'), digest(directory));
  const turn = (lines.get(file) ?? Promise.resolve()).then(async () => {
    const release = await acquire(file);
    try {
      return await action();
    } finally {
      // Fails only when the lock was taken over, and then there is nothing to release.
      await release().catch(() => undefined);
    }
  });
  const done = turn.catch(() => undefined);
  lines.set(file, done);
  try {
    return await turn;
  } finally {
    if (lines.get(file) === done) lines.delete(file);
  }
}

/** Waits without a limit of its own: every command that a holder runs has one. */
async function acquire(file: string): Promise<() => Promise<void>> {
  for (;;) {
    try {
      // The default on losing a lock is to end the process; git's own locks still protect the repository.
      return await lockfile.lock(file, { realpath: false, stale: STALE_MS, update: 1000, onCompromised: () => {} });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ELOCKED') throw error;
      await pause(50);
    }
  }
}

// The mark stands from before a checkout's first file until its last setup command has succeeded.
function markOf({ root }: Workspace, path: string): string {
  return join(root, FOLDERS.unfinished, digest(path));
}

export async function markUnfinished(workspace: Workspace, path: string): Promise<void> {
  await ownFolder(workspace, 'unfinished');
  await writeFile(markOf(workspace, path), `${path}\n`, { flush: true });
}

export function isUnfinished(workspace: Workspace, path: string): Promise<boolean> {
  return exists(markOf(workspace, path));
}

export function clearUnfinished(workspace: Workspace, path: string): Promise<void> {
  return rm(markOf(workspace, path), { force: true });
}

const problemSchema = z.object({ gap: gapSchema, error: z.string() });
export type Problem = z.infer<typeof problemSchema>;

/** What we must know of a checkout and cannot take from it, since its agent writes there. It outlives the checkout. */
const recordSchema = z.object({
  repoId: z.string(),
  /** The one branch that may be pushed from it. */
  branch: z.string().optional(),
  /** The commit at which it began. */
  start: z.string().optional(),
  /** Its last agent ran in the sandbox. */
  isConfined: z.boolean(),
  /** Those that nobody has been told of yet. */
  problems: z.array(problemSchema),
});
export type CheckoutRecord = z.infer<typeof recordSchema>;

export function readRecord({ root }: Workspace, path: string): Promise<CheckoutRecord | undefined> {
  return jsonOf(join(root, FOLDERS.records, digest(path)), recordSchema);
}

export async function writeRecord(workspace: Workspace, path: string, record: CheckoutRecord): Promise<void> {
  await writeFileAtomic(join(await ownFolder(workspace, 'records'), digest(path)), JSON.stringify(record));
}
