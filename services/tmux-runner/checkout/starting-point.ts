import type { Job } from './clones.ts';
import { commitOf, type Git } from './git.ts';
import { digest } from './workspace.ts';

const START_REFS = 'refs/the-loop/start';

/** `rev-list` arguments for all that came from the remote, such as a fork's head, which is on none of its branches. */
export const FROM_THE_REMOTE = ['--remotes', `--glob=${START_REFS}/*`];

/** Remembers the commit at which the checkout at `path` began. */
export function startRefOf(path: string): string {
  return `${START_REFS}/${digest(path)}`;
}

interface StartingPoint {
  commit: string;
  /** The remote's branch at that commit, unless it is a fork's. */
  branch?: string;
}

/** Undefined for a repository without commits. */
export async function findStartingPoint(
  job: Job,
  { clone, path, defaultBranch }: { clone: string; path: string; defaultBranch: string | undefined },
): Promise<StartingPoint | undefined> {
  const { workspace, request, remote } = job;
  const { git } = workspace;
  const startRef = startRefOf(path);
  const atBranch = async (branch: string | undefined): Promise<StartingPoint | undefined> => {
    const commit = isBranchName(branch) && (await commitOf(git, clone, `refs/remotes/origin/${branch}`));
    if (!commit) return undefined;
    await git.run(clone, ['update-ref', startRef, commit]);
    return { commit, branch };
  };

  if (request.pull) {
    const branch = request.pull.fromFork ? undefined : request.pull.branch;
    const refspec = `+${remote.pullRef(request.pull.number)}:${startRef}`;
    try {
      await git.online(clone, ['fetch', '--quiet', '--no-recurse-submodules', 'origin', refspec], remote);
      return { commit: await git.run(clone, ['rev-parse', '--verify', startRef]), branch };
    } catch (error) {
      // A host may write that ref only a moment after the pull request opens.
      const start = await atBranch(branch);
      if (!start) throw error;
      return start;
    }
  }

  const lastKnown = async (): Promise<string | undefined> =>
    (await git.ask(clone, ['symbolic-ref', '--quiet', 'refs/remotes/origin/HEAD']))?.replace(
      'refs/remotes/origin/',
      '',
    );
  const start =
    (await atBranch(defaultBranch)) ??
    (await atBranch(request.defaultBranch)) ??
    (await atBranch(await lastKnown())) ??
    (await atBranch('main'));
  if (!start && (await git.run(clone, ['for-each-ref', '--count=1', 'refs/remotes/origin']))) {
    throw new Error(`cannot tell which branch of ${request.owner}/${request.repo} is its default`);
  }
  return start;
}

/**
 * Puts a local branch at the starting point, set up to push, and resolves with its name. Undefined when that would
 * drop unpushed commits or git refuses, as it does when a worktree holds the branch.
 */
export async function claimBranch(
  git: Git,
  clone: string,
  { commit, branch }: StartingPoint,
): Promise<string | undefined> {
  if (!isBranchName(branch)) return undefined;
  const local = await commitOf(git, clone, `refs/heads/${branch}`);
  if (local && (await git.run(clone, ['rev-list', '--max-count=1', local, '--not', ...FROM_THE_REMOTE]))) {
    return undefined;
  }
  if ((await git.ask(clone, ['branch', '--force', '--no-track', '--', branch, commit])) === undefined) return undefined;
  await git.run(clone, ['config', `branch.${branch}.remote`, 'origin']);
  await git.run(clone, ['config', `branch.${branch}.merge`, `refs/heads/${branch}`]);
  return branch;
}

/** Rules out what git would read as an option or a revision expression; git judges the rest. */
function isBranchName(name: string | undefined): name is string {
  return !!name && !/^-|^(HEAD|@)$|@\{|\.\.|[\p{Cc} ~^:]/u.test(name);
}
