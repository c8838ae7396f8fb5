import { createClone, type Job } from './clones.ts';
import { claimBranch, findStartingPoint } from './starting-point.ts';

export async function createOwnClone(job: Job, path: string): Promise<void> {
  const { git } = job.workspace;
  await createClone(job, path, async (clone, defaultBranch) => {
    const start = await findStartingPoint(job, { clone, path, defaultBranch });
    if (start) {
      const branch = await claimBranch(git, clone, start);
      if (branch) await git.run(clone, ['symbolic-ref', 'HEAD', `refs/heads/${branch}`]);
      else await git.run(clone, ['update-ref', '--no-deref', 'HEAD', start.commit]);
    }
    // Online, because a filter such as Git LFS downloads while files are written.
    await git.online(clone, ['reset', '--quiet', '--hard', '--no-recurse-submodules'], job.remote.url);
  });
}
