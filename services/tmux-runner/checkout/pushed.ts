import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

// An unconfined agent names its own branches, and git logs each push beside the branch. A confined one has only its own.

const MOST_BRANCHES = 50;

const logsOf = (checkout: string): string => join(checkout, '.git', 'logs', 'refs', 'remotes', 'origin');

/** Cheap to list, and longer after the first push of a branch. */
export function listBranchLogs(checkout: string): string[] {
  try {
    return readdirSync(logsOf(checkout), { recursive: true, encoding: 'utf8' });
  } catch {
    return [];
  }
}

/** The branches that were pushed from a checkout. One that was only fetched is somebody else's. */
export function readPushedBranches(checkout: string): string[] {
  function wasPushed(branch: string): boolean {
    try {
      return readFileSync(join(logsOf(checkout), branch), 'utf8').includes('\tupdate by push');
    } catch {
      return false;
    }
  }
  return listBranchLogs(checkout).filter(wasPushed).slice(0, MOST_BRANCHES);
}
