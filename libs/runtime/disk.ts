import { existsSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Installation } from './installation.ts';
import { statePaths } from './state-paths.ts';

const LEAST_BYTES = 1024 ** 2;

/** A sentence for each disk that we write to and that has no room. */
export function fullDisks({ state, eventLog }: Installation & { eventLog?: { path: string } }): string[] {
  const { daemonLog, redisData } = statePaths(state.root);
  const folders = [state.root, redisData, ...[daemonLog, eventLog?.path ?? daemonLog].map((file) => dirname(file))];
  const byDisk = new Map(
    folders
      .map(nearestExisting)
      .reverse()
      .map((folder) => [statSync(folder).dev, folder]),
  );
  return [...byDisk.values()].flatMap((folder) => diskProblem(folder) ?? []);
}

export function diskProblem(folder: string): string | undefined {
  const { bavail, bsize, files, ffree } = statfsSync(nearestExisting(folder));
  // Some file systems count no inodes.
  if (files > 0 && ffree === 0) return `the disk under ${folder} is full: it has no inodes left`;
  return bavail * bsize < LEAST_BYTES ? `the disk under ${folder} is full` : undefined;
}

function nearestExisting(folder: string): string {
  return existsSync(folder) ? folder : nearestExisting(dirname(folder));
}
