import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { createClone, type Job, refreshClone } from './clones.ts';
import { entriesOf, setAside, textOf } from './directories.ts';
import type { Paths } from './request.ts';
import { claimBranch, findStartingPoint } from './starting-point.ts';
import { isUnfinished, withLock } from './workspace.ts';

export async function createWorktree(job: Job, { path, mainClone: clone }: Paths): Promise<void> {
  const { workspace, request } = job;
  const { git } = workspace;
  await withLock(workspace, clone, async () => {
    const defaultBranch = await freshenSharedClone(job, clone);
    await setAside(path);
    const registration = await registrationOf(clone, path);
    if (registration) return relink(registration);
    const start = await findStartingPoint(job, { clone, path, defaultBranch });
    if (!start) {
      const name = `${request.owner}/${request.repo}`;
      throw new Error(`${name} has no commit to start a worktree from: push one, or use the clone strategy`);
    }
    const branch = request.pull && (await claimBranch(git, clone, start));
    const target = branch ? ['--', path, branch] : ['--detach', '--', path, start.commit];
    await git.run(clone, ['worktree', 'add', '--quiet', '--no-checkout', ...target]);
  });
  // The slow part needs no lock. It writes the index last, which is how a finished worktree is known.
  try {
    await git.online(path, ['reset', '--quiet', '--hard', '--no-recurse-submodules'], job.remote);
  } catch (error) {
    await rm(path, { recursive: true, force: true });
    throw error;
  }
}

/** Clones or fetches, unless that began after the job was asked for. The caller holds the clone's lock. */
export async function freshenSharedClone(job: Job, clone: string): Promise<string | undefined> {
  const { workspace } = job;
  const registrations = await registrationsOf(clone);
  for (const { halfMade, path, gitDir } of registrations) {
    // Ours are added under the lock, so this one's git has died. Left there, it would fail every fetch.
    if (halfMade && (await isUnfinished(workspace, path))) await rm(gitDir, { recursive: true, force: true });
  }
  const latest = workspace.refreshes.get(clone);
  if (latest && latest.startedAt > job.askedAt && latest.repoId === job.request.repoId) return latest.defaultBranch;

  const startedAt = performance.now();
  const readable = await workspace.git.ask(clone, ['rev-parse', '--git-dir']);
  if (!readable && registrations.length > 0) {
    throw new Error(`git cannot read the clone ${clone}, and worktrees depend on it: repair it or move it away`);
  }
  const defaultBranch = await (readable ? refreshClone(job, clone) : createClone(job, clone));
  workspace.refreshes.set(clone, { startedAt, defaultBranch, repoId: job.request.repoId });
  return defaultBranch;
}

/** Gives a registration its directory back. Its HEAD may be the only way to some commits. */
async function relink({ gitDir, path }: Registration): Promise<void> {
  for (const name of ['index', 'index.lock', 'HEAD.lock', 'ORIG_HEAD.lock']) {
    await rm(join(gitDir, name), { force: true });
  }
  await mkdir(path, { recursive: true });
  await writeFile(join(path, '.git'), `gitdir: ${gitDir}\n`);
}

/** A clone's record of one worktree. It holds that worktree's HEAD and index, and outlives its directory. */
export interface Registration {
  gitDir: string;
  path: string;
  /** `git worktree add` has not got to its end. */
  halfMade: boolean;
}

/** Read from the files, because one half-made record can make `git worktree list` fail. */
export async function registrationsOf(clone: string): Promise<Registration[]> {
  const directory = join(clone, '.git', 'worktrees');
  const registrations: Registration[] = [];
  for (const name of await entriesOf(directory)) {
    const gitDir = join(directory, name);
    const link = await textOf(join(gitDir, 'gitdir'));
    if (!link) continue;
    const halfMade = (await textOf(join(gitDir, 'locked'))) === 'initializing';
    registrations.push({ gitDir, path: dirname(resolve(gitDir, link)), halfMade });
  }
  return registrations;
}

export async function registrationOf(clone: string, path: string): Promise<Registration | undefined> {
  return (await registrationsOf(clone)).find((registration) => registration.path === path);
}
