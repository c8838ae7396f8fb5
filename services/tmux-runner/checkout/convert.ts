import { constants } from 'node:fs';
import { cp, lstat, mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { AgentFolder } from '../../../libs/sandbox/agent-files.ts';
import { entriesOf, exists, inScratch, textOf, unlessMissing } from './directories.ts';
import { currentBranch, type Git, linesOf } from './git.ts';
import type { Job } from './job.ts';
import { stepsFromRoot, withinLayout } from './request.ts';

// Earlier releases made worktrees of one shared clone. Each gets a `.git` of its own here, with a full copy of the
// objects. The shared clone keeps every branch, stash and object, so nothing is lost if one is not seen to belong.

/** A shared clone's record of one worktree. It holds that worktree's HEAD and index, and outlives its directory. */
interface Registration {
  gitDir: string;
  path: string;
}

export interface Worktree extends Registration {
  /** The shared clone's `.git`. */
  shared: string;
  /** Those that its agent made inside it. */
  nested: Registration[];
}

/** Refs come before objects, since other agents may be committing meanwhile. */
const SHARED_PARTS = ['config', 'packed-refs', 'refs', 'logs/refs', 'hooks', 'info', 'shallow', 'lfs', 'objects'];
const LINK_PARTS = ['commondir', 'gitdir', 'locked'];

/** Asks the shared clone, where no confined agent can write. The checkout's own `.git` could lead anywhere. */
export async function findWorktree({ workspace, request }: Job, path: string): Promise<Worktree | undefined> {
  const stored = request.existing?.mainClone;
  const isInLayout = withinLayout(workspace, path)?.strategy === 'worktree';
  const usual = isInLayout ? join(workspace.root, ...stepsFromRoot(workspace, path).slice(1, 4)) : undefined;
  const clone = stored && stored !== request.existing?.path ? stored : usual;
  if (!clone) return undefined;

  const shared = join(clone, '.git');
  const all: Registration[] = [];
  for (const name of await entriesOf(join(shared, 'worktrees'))) {
    const gitDir = join(shared, 'worktrees', name);
    const link = await textOf(join(gitDir, 'gitdir'));
    if (link) all.push({ gitDir, path: dirname(resolve(gitDir, link)) });
  }
  const own = all.find((each) => each.path === path);
  return own && { ...own, shared, nested: all.filter((each) => each.path.startsWith(path + sep)) };
}

/** No agent may be running in it. It can be repeated after a crash, since the registration goes last. */
export async function convertWorktree(job: Job, worktree: Worktree): Promise<void> {
  const { path, gitDir, nested } = worktree;
  const own = join(path, '.git');
  const isHalfMade = (await textOf(join(gitDir, 'locked'))) === 'initializing';
  if (!isHalfMade && !(await unlessMissing(lstat(own)))?.isDirectory()) {
    const wasDeleted = (await entriesOf(path)).length === 0;
    await inScratch(job.workspace.machine, path, async (draft) => {
      await copyGitDir(worktree, draft);
      const inDraft = job.gitIn(draft);
      await dropWhatIsOthers(inDraft, draft);
      await mkdir(path, { recursive: true });
      await relink(inDraft, worktree, draft);
      await rm(own, { force: true });
      await rename(draft, own);
    });
    if (wasDeleted) await job.gitIn(path).run(path, ['reset', '--quiet', '--hard', '--no-recurse-submodules']);
  }
  for (const each of [...nested, worktree]) await rm(each.gitDir, { recursive: true, force: true });
}

async function copyGitDir({ shared, gitDir, nested }: Worktree, draft: string): Promise<void> {
  // Never hard links: through one, an agent could change the other worktrees' objects.
  const copy = (from: string, to: string): Promise<void> =>
    cp(from, to, {
      ...{ recursive: true, verbatimSymlinks: true, preserveTimestamps: true, mode: constants.COPYFILE_FICLONE },
      filter: (file) => file === from || !/\.lock$|^tmp_(obj|pack|idx)_/.test(basename(file)),
    });
  for (const part of SHARED_PARTS)
    if (await exists(join(shared, part))) await copy(join(shared, part), join(draft, part));
  await copy(gitDir, draft);
  for (const part of LINK_PARTS) await rm(join(draft, part), { force: true });
  for (const each of nested) await copy(each.gitDir, join(draft, 'worktrees', basename(each.gitDir)));
}

/** Keeps the branches and stashes of the places where this worktree, or one inside it, has been. */
async function dropWhatIsOthers(git: Git, draft: string): Promise<void> {
  const repository = { gitDir: draft };
  const folders = ['.', ...(await entriesOf(join(draft, 'worktrees'))).map((name) => join('worktrees', name))];
  const files = folders.flatMap((folder) => [join(folder, 'HEAD'), join(folder, 'logs', 'HEAD')]);
  const history = files.map((file) => new AgentFolder(draft).read(file) ?? '').join('\n');
  const commits = new Set(history.match(/\b[\da-f]{40,64}\b/g));
  const moves = [...history.matchAll(/checkout: moving from (\S+) to (\S+)|^ref: refs\/heads\/(\S+)/gm)];
  const branches = new Set([await currentBranch(git, repository), ...moves.flatMap((move) => move.slice(1))]);

  for (const line of linesOf(
    await git.run(repository, ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads']),
  )) {
    const [commit = '', ref = ''] = line.split(' ');
    const isOurs = commits.has(commit) || branches.has(ref.replace('refs/heads/', ''));
    if (!isOurs) await git.run(repository, ['update-ref', '-d', ref]);
  }
  const stashes = linesOf(await git.run(repository, ['stash', 'list', '--format=%P%x09%gs']));
  for (const [index, stash] of [...stashes.entries()].reverse()) {
    const [, base = '', branch] = /^(\w+).*?\t(?:(?:WIP on|On) ([^\s:]+):)?/.exec(stash) ?? [];
    const isOurs = commits.has(base) && (!branch || branches.has(branch));
    if (!isOurs) await git.run(repository, ['stash', 'drop', '--quiet', `stash@{${index}}`]);
  }
}

/** Points the submodules and worktrees inside the checkout at where their git directories are about to be. */
async function relink(git: Git, { path, gitDir, nested }: Worktree, draft: string): Promise<void> {
  const checkout = new AgentFolder(path);
  const link = (folder: string, part: string): void => {
    const target = relative(folder, join(path, '.git', part));
    if (checkout.entry(folder)?.isDirectory()) checkout.write(join(folder, '.git'), `gitdir: ${target}\n`, 0o644);
  };
  for (const each of nested) {
    const part = join('worktrees', basename(each.gitDir));
    link(each.path, part);
    await rm(join(draft, part, 'gitdir'));
    await writeFile(join(draft, part, 'gitdir'), `${join(each.path, '.git')}\n`);
  }
  const modules = (await unlessMissing(readdir(join(draft, 'modules'), { recursive: true }))) ?? [];
  for (const part of modules
    .filter((name) => basename(name) === 'config')
    .map((name) => join('modules', dirname(name)))) {
    const setting = ['config', '--file', join(draft, part, 'config'), 'core.worktree'];
    const before = await git.ask({ gitDir: draft }, setting);
    if (!before) continue;
    const folder = resolve(gitDir, part, before);
    await git.run({ gitDir: draft }, [...setting, relative(join(path, '.git', part), folder)]);
    link(folder, part);
  }
}
