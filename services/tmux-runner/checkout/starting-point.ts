import { isBranchName } from '../../../libs/config/field-types.ts';
import { commitOf, isAncestor } from './git.ts';
import type { Job } from './job.ts';
import { branchesOf, fetchPull, type Mirror } from './mirror.ts';
import type { CheckoutRequest } from './request.ts';

export interface StartingPoint {
  /** Absent in a repository without commits. */
  commit?: string;
  /** The work item's own branch. */
  branch?: string;
  /** `branch` means that the remote has the work item's own. */
  from: 'branch' | 'pull' | 'default';
}

/** The one branch that a work item may push. `earlier` is the one that an issue has had so far. */
export function ownBranchOf({ number, pull }: CheckoutRequest, earlier?: string): string | undefined {
  if (!pull) return earlier ?? `the-loop/issue-${number}`;
  return !pull.fromFork && isBranchName(pull.branch) ? pull.branch : undefined;
}

export async function findStartingPoint(job: Job, mirror: Mirror, earlier?: string): Promise<StartingPoint> {
  const { git, request } = job;
  const { heads, usual: defaultBranch } = await branchesOf(job, mirror);
  const headOf = (branch: string | undefined): string | undefined =>
    isBranchName(branch) ? heads.get(branch) : undefined;

  if (request.pull) {
    // The branch comes first, since a host writes the pull request's ref a moment later.
    const branch = ownBranchOf(request);
    const commit = headOf(branch);
    if (commit) return { commit, branch, from: 'branch' };
    return { commit: await commitOf(git, mirror, await fetchPull(job, mirror)), branch, from: 'pull' };
  }

  const chosen = headOf(request.baseBranch);
  if (request.baseBranch && !chosen)
    throw new Error(`${request.owner}/${request.repo} has no branch ${request.baseBranch} to start from`);
  const base = chosen ?? headOf(defaultBranch) ?? headOf(request.defaultBranch) ?? headOf('main');
  if (!base && heads.size > 0) {
    throw new Error(`cannot tell which branch of ${request.owner}/${request.repo} is its default`);
  }
  // Git cannot have a branch and a folder of one name.
  const usual = ownBranchOf(request)?.replace('/', heads.has('the-loop') ? '-' : '/');
  for (const branch of new Set([earlier, usual])) {
    const commit = headOf(branch);
    const isMerged = commit && base && (await isAncestor(git, mirror, commit, base));
    if (commit && !isMerged) return { commit, branch, from: 'branch' };
  }
  return { commit: base, branch: usual, from: 'default' };
}
