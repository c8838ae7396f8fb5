import { createHash } from 'node:crypto';
import { mkdir, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import { describeFailure, type Machine } from '../../../libs/machine/machine.ts';
import { exists } from './directories.ts';
import type { Git } from './git.ts';

export interface Workspace {
  /** A real path. */
  root: string;
  /** The root as the operator wrote it, which may lead through a symlink. */
  configuredRoot: string;
  machine: Machine;
  git: Git;
  /** The latest fetch of each shared clone, so that requests which waited for it need none of their own. */
  refreshes: Map<string, { repoId: string; startedAt: number; defaultBranch?: string }>;
}

export async function openWorkspace(
  configuredRoot: string,
  tools: Pick<Workspace, 'machine' | 'git' | 'refreshes'>,
): Promise<Workspace> {
  await mkdir(configuredRoot, { recursive: true });
  return { ...tools, configuredRoot, root: await realpath(configuredRoot) };
}

/** A short name for any text that is safe in a path and in a ref. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** A holder renews its lock every second, so one that was killed is in the way for this long. */
const STALE_MS = 8_000;

/** The last in line for each lock. Callers in one process take turns here and do not poll. */
const lines = new Map<string, Promise<unknown>>();

/** Runs `action` while no other caller, in any process, holds `directory`. Lock a checkout before its clone. */
export async function withLock<T>({ root }: Workspace, directory: string, action: () => Promise<T>): Promise<T> {
  const file = join(root, '.locks', digest(directory));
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
  await mkdir(dirname(file), { recursive: true });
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
  return join(root, '.unfinished', digest(path));
}

export async function markUnfinished(workspace: Workspace, path: string): Promise<void> {
  const mark = markOf(workspace, path);
  await mkdir(dirname(mark), { recursive: true });
  await writeFile(mark, `${path}\n`, { flush: true });
}

export function isUnfinished(workspace: Workspace, path: string): Promise<boolean> {
  return exists(markOf(workspace, path));
}

export function clearUnfinished(workspace: Workspace, path: string): Promise<void> {
  return rm(markOf(workspace, path), { force: true });
}

export interface OperatorCommand {
  command: string;
  args: string[];
  timeoutSeconds: number;
}

/** Resolves with what went wrong, if anything did. */
export async function runOperatorCommand(
  machine: Machine,
  { command, args, timeoutSeconds }: OperatorCommand,
  { stage, path, ref }: { stage: 'setup' | 'teardown'; path: string; ref: string },
): Promise<string | undefined> {
  const timeoutMs = timeoutSeconds * 1000;
  const result = await machine.run({
    argv: [command, ...args],
    cwd: path,
    env: { THE_LOOP_WORK_ITEM: ref },
    timeoutMs,
  });
  if (result.outcome === 'exited' && result.code === 0) return undefined;
  return describeFailure(`${stage} command "${[command, ...args].join(' ')}"`, result, { timeoutMs });
}
