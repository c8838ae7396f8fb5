import { rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import { deleteScratch, exists, scratchFor } from './directories.ts';
import { commitOf, currentBranch, type Git, type Repository } from './git.ts';
import { assertNoSymlinks, OWN_CLONES, type Paths, withinLayout } from './request.ts';
import { FROM_THE_REMOTE, startRefOf } from './starting-point.ts';
import { clearUnfinished, type OperatorCommand, runOperatorCommand, type Workspace, withLock } from './workspace.ts';
import { registrationOf, registrationsOf } from './worktree.ts';

export type Removed =
  { outcome: 'removed'; teardownError?: string } | { outcome: 'absent' } | { outcome: 'kept'; unsaved: string[] };

export async function removeCheckout(
  workspace: Workspace,
  checkout: Checkout,
  { ref, force, teardown }: { ref: string; force: boolean; teardown: readonly OperatorCommand[] },
): Promise<Removed> {
  const paths = withinLayout(workspace, checkout);
  if (!paths) {
    if (!(await exists(checkout.path))) return { outcome: 'absent' };
    throw new Error(`${checkout.path} is not a work item's checkout under ${workspace.root}, so it was left alone`);
  }
  const { path } = paths;

  return withLock(workspace, path, async () => {
    await assertNoSymlinks(workspace, paths);
    const unsaved = force ? [] : await findUnsavedWork(workspace.git, paths);
    if (unsaved.length > 0) return { outcome: 'kept', unsaved };

    const present = await exists(path);
    const errors: string[] = [];
    for (const command of present ? teardown : []) {
      const error = await runOperatorCommand(workspace.machine, command, { stage: 'teardown', path, ref });
      if (error) errors.push(error);
    }
    await erase(workspace, paths);
    if (!present) return { outcome: 'absent' };
    return { outcome: 'removed', ...(errors.length > 0 && { teardownError: errors.join('\n') }) };
  });
}

async function erase(workspace: Workspace, paths: Paths): Promise<void> {
  const { path } = paths;
  // Renamed first: half a checkout, left by a crash, would look like uncommitted deletions.
  if (await exists(path)) await rename(path, scratchFor(path));
  if (paths.strategy === 'worktree') await unregister(workspace, paths);
  await clearUnfinished(workspace, path);
  await deleteScratch(workspace.machine, path);
  if (paths.strategy === 'clone') await removeEmptyParents(path, join(workspace.root, OWN_CLONES));
}

/** Not `git worktree prune`, which would also forget the HEAD of every other worktree whose directory is away. */
function unregister(workspace: Workspace, { path, mainClone }: Paths): Promise<void> {
  return withLock(workspace, mainClone, async () => {
    const registration = await registrationOf(mainClone, path);
    if (registration) await rm(registration.gitDir, { recursive: true, force: true });
    // A ref left behind does no harm.
    await workspace.git.run(mainClone, ['update-ref', '-d', startRefOf(path)]).catch(() => undefined);
  });
}

async function removeEmptyParents(path: string, top: string): Promise<void> {
  for (let parent = dirname(path); parent !== top; parent = dirname(parent)) await rmdir(parent).catch(() => undefined);
}

export async function findUnsavedWork(git: Git, checkout: Checkout): Promise<string[]> {
  try {
    return await survey(git, checkout);
  } catch (error) {
    return [`cannot tell whether all work is saved: ${error instanceof Error ? error.message : error}`];
  }
}

async function survey(git: Git, { path, strategy, mainClone }: Checkout): Promise<string[]> {
  if (!(await exists(path))) {
    const registration = await registrationOf(mainClone, path);
    return registration && !registration.halfMade ? commitsOfHead(git, registration) : [];
  }
  const lines = [
    ...(await changedFiles(git, path)),
    ...(strategy === 'clone' ? await commitsOfClone(git, path) : await commitsOfHead(git, path)),
    ...(await commitsOfSubmodules(git, path)),
  ];
  // Agents make worktrees of their own, often in an ignored directory.
  for (const other of await registrationsOf(mainClone)) {
    const goesWithIt = strategy === 'clone' || other.path.startsWith(path + sep);
    if (!goesWithIt || !(await exists(other.path))) continue;
    const found = [...(await changedFiles(git, other.path)), ...(await commitsOfHead(git, other.path))];
    lines.push(...found.map((line) => `in its worktree ${other.path}: ${line}`));
  }
  return lines;
}

async function changedFiles(git: Git, path: string): Promise<string[]> {
  // Spelled out, because config can hide both.
  const everything = ['--untracked-files=normal', '--ignore-submodules=none'];
  const entries = linesOf(await git.run(path, ['status', '--porcelain', ...everything]));
  const names = (untracked: boolean): string[] =>
    entries.filter((entry) => entry.startsWith('??') === untracked).map((entry) => entry.slice(3));
  return [...summary('uncommitted change', names(false)), ...summary('untracked file', names(true))];
}

/** Other local branches and the stash belong to the shared clone, and outlive a worktree. */
async function commitsOfHead(git: Git, worktree: Repository): Promise<string[]> {
  const branch = await currentBranch(git, worktree);
  if (branch && !(await commitOf(git, worktree, 'HEAD'))) return [];
  return unpushed(git, worktree, ['HEAD'], [...(branch ? [`--exclude=${branch}`] : []), '--branches']);
}

async function commitsOfClone(git: Git, clone: string): Promise<string[]> {
  const tips = (await currentBranch(git, clone)) ? ['--branches'] : ['--branches', 'HEAD'];
  const stashed = linesOf(await git.run(clone, ['stash', 'list', '--format=%gd']));
  return [...(await unpushed(git, clone, tips, [])), ...summary('stashed change', stashed)];
}

async function commitsOfSubmodules(git: Git, path: string): Promise<string[]> {
  if (!(await exists(join(path, '.gitmodules')))) return [];
  const list = 'git rev-list --abbrev-commit HEAD --branches --not --remotes --tags --';
  const commits = await git.run(path, ['submodule', '--quiet', 'foreach', '--recursive', list]);
  return summary('unpushed submodule commit', linesOf(commits));
}

async function unpushed(git: Git, repository: Repository, tips: string[], safe: string[]): Promise<string[]> {
  const range = [...tips, '--not', ...FROM_THE_REMOTE, ...safe];
  return summary(
    'unpushed commit',
    linesOf(await git.run(repository, ['rev-list', '--abbrev-commit', ...range, '--'])),
  );
}

function summary(noun: string, items: string[]): string[] {
  if (items.length === 0) return [];
  const shown = items.length > 3 ? [...items.slice(0, 3), '...'] : items;
  return [`${items.length} ${noun}${items.length === 1 ? '' : 's'}: ${shown.join(', ')}`];
}

function linesOf(output: string): string[] {
  return output.split('\n').filter(Boolean);
}
