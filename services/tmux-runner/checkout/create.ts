import { rename, rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { FALLBACK_AUTHOR } from '../../../libs/domain/checkout.ts';
import { checkSubmodules, fetchLargeFiles, fetchSubmodules, type LargeFiles, submodulesAt } from './contents.ts';
import { inScratch } from './directories.ts';
import { type Git, together } from './git.ts';
import type { Job } from './job.ts';
import { type Mirror, refreshMirror, replaceIfDamaged } from './mirror.ts';
import type { Place } from './request.ts';
import { findStartingPoint, type StartingPoint } from './starting-point.ts';
import { type CheckoutRecord, ownFolder, type Problem, writeRecord } from './workspace.ts';

/** With these a plain `git push` sends the branch, and a plain `git fetch` asks no other repository. */
export const CHECKOUT_SETTINGS = {
  'push.default': 'current',
  'push.autoSetupRemote': 'true',
  'fetch.recurseSubmodules': 'no',
};

/** The operator's own git config is out of an agent's sight, and may be the only one that has these. */
const LFS_SETTINGS = {
  'filter.lfs.clean': 'git-lfs clean -- %f',
  'filter.lfs.smudge': 'git-lfs smudge -- %f',
  'filter.lfs.process': 'git-lfs filter-process',
  'filter.lfs.required': 'true',
};

/** Git writes a checkout's files one after another unless told. */
const PARALLEL_CHECKOUT = `checkout.workers=${Math.min(availableParallelism(), 8)}`;

/** `earlier` is the branch of the last checkout in this place. Nothing may be at the path. */
export async function createCheckout(job: Job, place: Place, earlier: string | undefined): Promise<CheckoutRecord> {
  await ownFolder(job.workspace, place.strategy);
  const mirror = await refreshMirror(job);
  try {
    return await build(job, place, mirror, earlier);
  } catch (error) {
    const successor = await replaceIfDamaged(job, mirror);
    if (!successor) throw error;
    return build(job, place, successor, earlier);
  }
}

async function build(job: Job, place: Place, mirror: Mirror, earlier: string | undefined): Promise<CheckoutRecord> {
  const { workspace, git, request, confinement } = job;
  const start = await findStartingPoint(job, mirror, earlier);
  return inScratch(workspace.machine, place.path, async (clone) => {
    const { branch, commit } = start;
    const [, contents] = await together(
      cloneMirror(job, mirror, clone, start),
      commit ? contentsAt(job, mirror, commit) : undefined,
    );
    const problems: Problem[] = mirror.problem ? [{ gap: 'stale', error: mirror.problem }] : [];
    if (contents) problems.push(...(await writeFiles(job, clone, branch, contents)));
    else await git.run(clone, ['symbolic-ref', 'HEAD', `refs/heads/${branch}`]);
    if (place.strategy === 'clone') {
      await job.gitIn(clone).run(clone, ['repack', '--quiet', '-a', '-d']);
      await rm(join(clone, '.git', 'objects', 'info', 'alternates'));
    }
    const record = { repoId: request.repoId, branch, start: commit, isConfined: confinement.isEnabled, problems };
    await writeRecord(workspace, place.path, record);
    await rename(clone, place.path);
    return record;
  });
}

/** With no files yet. */
async function cloneMirror({ git, remote }: Job, mirror: Mirror, clone: string, start: StartingPoint): Promise<void> {
  const settings = Object.entries(CHECKOUT_SETTINGS).map(([key, value]) => `--config=${key}=${value}`);
  const options = ['--quiet', '--shared', '--no-checkout', '--origin=origin', ...settings];
  await git.run(undefined, ['clone', ...options, '--', mirror.gitDir, clone]);
  await configure(git, clone, { 'remote.origin.url': remote.url });
  await configure(git, clone, await identityIn(git, clone));
  if (start.from === 'branch') await followRemote(git, clone, start);
}

interface Contents {
  commit: string;
  largeFiles: LargeFiles;
  submodules: string[];
}

async function contentsAt(job: Job, mirror: Mirror, commit: string): Promise<Contents> {
  const [largeFiles, submodules] = await together(
    fetchLargeFiles(job, mirror, commit),
    submodulesAt(job.git, mirror, commit),
  );
  return { commit, largeFiles, submodules };
}

async function writeFiles(job: Job, clone: string, branch: string | undefined, contents: Contents): Promise<Problem[]> {
  const { commit, largeFiles, submodules } = contents;
  if (largeFiles.areUsed) await configure(job.git, clone, LFS_SETTINGS);
  const errors = submodules.length > 0 ? await fetchSubmodules(job, clone, submodules) : [];

  // From here on it holds files that anyone may have written.
  const inside = job.gitIn(clone, largeFiles.grant);
  const how = branch ? ['--no-track', '-B', branch] : ['--detach'];
  const checkout = ['checkout', '--quiet', '--force', '--no-recurse-submodules', ...how, commit, '--'];
  await inside.run(clone, checkout, { settings: [PARALLEL_CHECKOUT] });
  if (submodules.length === 0) return largeFiles.problems;
  await inside.ask(clone, ['submodule', 'update', '--quiet', '--no-fetch', '--recursive']);
  return [...largeFiles.problems, ...(await checkSubmodules(inside, clone, errors))];
}

export async function configure(git: Git, path: string, settings: Record<string, string>): Promise<void> {
  for (const [key, value] of Object.entries(settings))
    await git.run(path, ['config', '--replace-all', '--', key, value]);
}

/** Lets a plain `git pull` work. */
export function followRemote(git: Git, path: string, { branch }: StartingPoint): Promise<void> {
  const section = `branch.${branch}`;
  return configure(git, path, { [`${section}.remote`]: 'origin', [`${section}.merge`]: `refs/heads/${branch}` });
}

/** Whom git would name as the author there, which may depend on the folder or the remote. */
export async function identityIn(git: Git, path: string): Promise<Record<string, string>> {
  const author = await git.ask(path, ['var', 'GIT_AUTHOR_IDENT']);
  const [, name = FALLBACK_AUTHOR.name, email = FALLBACK_AUTHOR.email] = /^(.+) <(.+)>/.exec(author ?? '') ?? [];
  return { 'user.name': name, 'user.email': email };
}
