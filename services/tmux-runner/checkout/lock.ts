import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import { digest, type Workspace } from './workspace.ts';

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
