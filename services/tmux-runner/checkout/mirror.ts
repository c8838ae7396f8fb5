import { existsSync, readdirSync } from 'node:fs';
import { lstat, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { errorText } from '../../../libs/text/error-text.ts';
import { entriesOf, inScratch, textOf, unlessMissing } from './directories.ts';
import { currentBranch, linesOf, namesOrigin, together } from './git.ts';
import type { Job } from './job.ts';
import { digest, FOLDERS, ownFolder, withLock } from './workspace.ts';

// A repository's folder holds its mirror, `1.git`. A damaged one is followed by `2.git`, and stays for its borrowers.
// An object gets into a mirror only from the remote, and never leaves.

export interface Mirror {
  gitDir: string;
  /** Why it may be behind the remote. */
  problem?: string;
}

const SETTINGS = ['gc.pruneExpire=never', 'gc.cruftPacks=true'];
/** Older versions of git refuse `--origin` beside `--bare`. */
export const BARE_CLONE = ['clone', '--quiet', '--bare', '--config=clone.defaultRemoteName=origin'];
const REFSPECS = ['+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*'];
/** Git holds a lock for a moment only. */
const DEAD_LOCK_MS = 60_000;

/** The latest fetch of each mirror, so that jobs which waited for it need none of their own. */
const refreshes = new Map<string, { startedAt: number; mirror: Mirror }>();

/** By id, since names pass from one repository to another. */
export function mirrorFolderOf({ workspace, request }: Pick<Job, 'workspace' | 'request'>): string {
  return join(workspace.root, FOLDERS.mirrors, request.host.replace(':', '_'), digest(request.repoId));
}

/** All that a sandbox sees of the mirrors in a folder. The rest may hold logs of what ran with the operator's logins. */
export function objectsIn(folder: string): string[] {
  const mirrors = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.git')) : [];
  return mirrors.flatMap((name) => [join(folder, name, 'objects'), join(folder, name, 'lfs', 'objects')]);
}

async function latestNumber(folder: string): Promise<number> {
  return Math.max(0, ...(await entriesOf(folder)).map((name) => Number(/^(\d+)\.git$/.exec(name)?.[1] ?? 0)));
}

/** As it is. Undefined before the first fetch. */
export async function findMirror(job: Job): Promise<Mirror | undefined> {
  const folder = mirrorFolderOf(job);
  const number = await latestNumber(folder);
  return number > 0 ? { gitDir: join(folder, `${number}.git`) } : undefined;
}

/** Clones or fetches, unless that began after the job was asked for. Throws if there is no mirror to be had. */
export function refreshMirror(job: Job): Promise<Mirror> {
  const folder = mirrorFolderOf(job);
  return withLock(job.workspace, folder, async () => {
    const latest = refreshes.get(folder);
    if (latest && latest.startedAt > job.askedAt) return latest.mirror;
    const startedAt = performance.now();
    const known = await findMirror(job);
    const mirror = known ? await update(job, known) : await createMirror(job);
    refreshes.set(folder, { startedAt, mirror });
    return mirror;
  });
}

/** Resolves with a sound mirror to try again with, unless this one is sound itself. */
export function replaceIfDamaged(job: Job, mirror: Mirror): Promise<Mirror | undefined> {
  return withLock(job.workspace, mirrorFolderOf(job), async () => {
    const latest = await findMirror(job);
    if (latest?.gitDir !== mirror.gitDir) return latest;
    return (await isSound(job, mirror)) ? undefined : createMirror(job);
  });
}

async function update(job: Job, mirror: Mirror): Promise<Mirror> {
  const { git, remote } = job;
  const read = (name: string): Promise<string | undefined> => textOf(join(mirror.gitDir, name)).catch(() => undefined);
  // The old address of a renamed repository may come to mean another.
  if (remote.source === 'given' && !namesOrigin(await read('config'), remote.url))
    await git.run(mirror, ['config', 'remote.origin.url', remote.url]).catch(() => {});
  const asking = git.online(mirror, ['ls-remote', '--symref', 'origin', 'HEAD'], remote);
  const fetch = ['fetch', '--quiet', '--prune', 'origin', ...REFSPECS];
  try {
    const fetching = clearDeadLocks(mirror).then(() => git.online(mirror, fetch, remote));
    const [head] = await together(asking, fetching);
    const branch = /^ref: (refs\/heads\/.+)\tHEAD$/m.exec(head)?.[1];
    if (branch && (await read('HEAD')) !== `ref: ${branch}`) await git.run(mirror, ['symbolic-ref', 'HEAD', branch]);
    return mirror;
  } catch (error) {
    // A full check is slow, so it is spared while the remote is away.
    const hasAnswered = await asking.then(
      () => true,
      () => false,
    );
    const isUsable = hasAnswered ? await isSound(job, mirror) : await git.ask(mirror, ['config', 'remote.origin.url']);
    return isUsable ? { ...mirror, problem: errorText(error) } : createMirror(job);
  }
}

function isSound({ git }: Job, mirror: Mirror): Promise<boolean> {
  return git.run(mirror, ['fsck', '--no-dangling']).then(
    () => true,
    () => false,
  );
}

async function createMirror(job: Job): Promise<Mirror> {
  const { workspace, git, remote } = job;
  await ownFolder(workspace, 'mirrors');
  const folder = mirrorFolderOf(job);
  const gitDir = join(folder, `${(await latestNumber(folder)) + 1}.git`);
  await inScratch(workspace.machine, gitDir, async (scratch) => {
    const options = ['--no-local', ...SETTINGS.map((setting) => `--config=${setting}`)];
    await git.online(undefined, [...BARE_CLONE, ...options, '--', remote.url, scratch], remote);
    await rename(scratch, gitDir);
  });
  refreshes.delete(folder);
  return { gitDir };
}

/** One left by a killed fetch would fail every later fetch. */
async function clearDeadLocks({ gitDir }: Mirror): Promise<void> {
  const refs = (await readdir(join(gitDir, 'refs'), { recursive: true })).map((name) => join('refs', name));
  for (const name of [...refs, ...(await entriesOf(gitDir))].filter((each) => each.endsWith('.lock'))) {
    const stats = await unlessMissing(lstat(join(gitDir, name)));
    if (stats && Date.now() - stats.mtimeMs > DEAD_LOCK_MS) await rm(join(gitDir, name), { force: true });
  }
}

/** Fetches the head of the job's pull request, and resolves with its ref. */
export async function fetchPull({ workspace, git, remote, request }: Job, mirror: Mirror): Promise<string> {
  const ref = remote.pullRef(request.number);
  const fetch = ['fetch', '--quiet', 'origin', `+${ref}:${ref}`];
  await withLock(workspace, mirrorFolderOf({ workspace, request }), () => git.online(mirror, fetch, remote));
  return ref;
}

/** As the remote last named it. */
export function defaultBranchOf({ git }: Job, mirror: Mirror): Promise<string | undefined> {
  return currentBranch(git, mirror);
}

/** The commit of each branch, and which of them is the default. */
export async function branchesOf(
  { git }: Job,
  mirror: Mirror,
): Promise<{ heads: Map<string, string>; usual?: string }> {
  const format = '--format=%(objectname) %(refname:lstrip=2) %(HEAD)';
  const rows = linesOf(await git.run(mirror, ['for-each-ref', format, 'refs/heads'])).map((line) => line.split(' '));
  const heads = new Map(rows.map(([commit = '', branch = '']) => [branch, commit]));
  return { heads, usual: rows.find(([, , mark]) => mark === '*')?.[1] };
}

/** Those of `commits` that the remote has never had, as far as the mirror knows. */
export async function neverOnRemote({ git }: Job, mirror: Mirror | undefined, commits: string[]): Promise<string[]> {
  // They come from a checkout, so they may be any text.
  const asked = commits.filter((commit) => /^[\da-f]{40,64}$/.test(commit)).slice(0, 1000);
  if (!mirror || asked.length === 0) return commits;
  const known = linesOf((await git.ask(mirror, ['rev-list', '--no-walk', '--ignore-missing', ...asked])) ?? '');
  return commits.filter((commit) => !known.includes(commit));
}
