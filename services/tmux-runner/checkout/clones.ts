import { lstat, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { GitAccess } from '../../../libs/platform/code-host.ts';
import { deleteScratch, scratchFor, setAside, unlessMissing } from './directories.ts';
import { commitOf, currentBranch, type Git, type Login } from './git.ts';
import type { CheckoutRequest, Remote } from './request.ts';
import type { Workspace } from './workspace.ts';

const ID_KEY = 'the-loop.repositoryId';
const URL_KEY = 'the-loop.url';
/** Git holds the lock of a ref for a moment only. */
const DEAD_REF_LOCK_MS = 60_000;

export interface Job {
  workspace: Workspace;
  request: CheckoutRequest;
  remote: Remote & Login & Pick<GitAccess, 'pullRef'>;
  /** On the `performance.now()` clock. A fetch that began later is fresh enough. */
  askedAt: number;
}

/** Which repository the clone was made for. Names pass from one repository to another; ids do not. */
export function repositoryIdOf(git: Git, clone: string): Promise<string | undefined> {
  return git.ask(clone, ['config', '--local', '--get', ID_KEY]);
}

/**
 * Clones with no files and no local branch, lets `finish` work on that, and only then moves it to `path`,
 * so that a crash leaves no half clone there. Resolves with the remote's default branch.
 */
export async function createClone(
  { workspace: { git, machine }, request, remote }: Job,
  path: string,
  finish?: (clone: string, defaultBranch: string | undefined) => Promise<void>,
): Promise<string | undefined> {
  // A git that outlived a crash may still be writing there; a later call gets what this one cannot.
  const sweep = (): Promise<void> => deleteScratch(machine, path).catch(() => undefined);
  await mkdir(dirname(path), { recursive: true });
  await sweep();
  const scratch = scratchFor(path);
  try {
    const config = [`--config=${ID_KEY}=${request.repoId}`, `--config=${URL_KEY}=${remote.url}`];
    const options = ['--quiet', '--no-checkout', '--origin=origin', ...config];
    await git.online(undefined, ['clone', ...options, '--', remote.url, scratch], remote);
    const head = await commitOf(git, scratch, 'HEAD');
    const defaultBranch = head && (await currentBranch(git, scratch));
    if (head && defaultBranch) {
      await git.run(scratch, ['update-ref', '--no-deref', 'HEAD', head]);
      await git.run(scratch, ['update-ref', '-d', `refs/heads/${defaultBranch}`]);
    }
    await finish?.(scratch, defaultBranch);
    await setAside(path);
    await rename(scratch, path);
    return defaultBranch;
  } finally {
    await sweep();
  }
}

/** Fetches, and resolves with the remote's default branch. A remote that is away leaves the clone as it is. */
export async function refreshClone(job: Job, clone: string): Promise<string | undefined> {
  const { git } = job.workspace;
  await claimClone(job, clone);
  try {
    await clearDeadRefLocks(clone);
    const head = await git.online(clone, ['ls-remote', '--symref', 'origin', 'HEAD'], job.remote);
    await git.online(clone, ['fetch', '--quiet', '--prune', '--no-recurse-submodules', 'origin'], job.remote);
    const branch = /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(head)?.[1];
    if (branch) await git.run(clone, ['symbolic-ref', 'refs/remotes/origin/HEAD', `refs/remotes/origin/${branch}`]);
    return branch;
  } catch {
    return undefined;
  }
}

/** Adopts a clone that has no id, and follows a rename: the old address may come to mean another repository. */
async function claimClone({ workspace: { git }, request, remote }: Job, clone: string): Promise<void> {
  const id = await repositoryIdOf(git, clone);
  if (id === undefined) await git.run(clone, ['config', '--', ID_KEY, request.repoId]);
  else if (id !== request.repoId) throw new Error(`${clone} is a clone of another repository of the same name`);
  // Compared with the address we last gave it, so that an operator's own change to origin stays.
  if (remote.source === 'guessed' || (await git.ask(clone, ['config', '--local', URL_KEY])) === remote.url) return;
  await git.run(clone, ['config', 'remote.origin.url', remote.url]);
  await git.run(clone, ['config', 'remote.origin.fetch', '+refs/heads/*:refs/remotes/origin/*', 'refs/heads/\\*']);
  await git.run(clone, ['config', URL_KEY, remote.url]);
}

/** One left by a killed fetch would fail every later fetch, and all new work would start from an old commit. */
async function clearDeadRefLocks(clone: string): Promise<void> {
  const refs = join(clone, '.git', 'refs', 'remotes');
  const names = (await unlessMissing(readdir(refs, { recursive: true }))) ?? [];
  for (const lock of names.filter((name) => name.endsWith('.lock')).map((name) => join(refs, name))) {
    const stats = await unlessMissing(lstat(lock));
    if (stats && Date.now() - stats.mtimeMs > DEAD_REF_LOCK_MS) await rm(lock, { force: true });
  }
}
