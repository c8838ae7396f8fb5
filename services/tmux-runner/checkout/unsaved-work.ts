import { join, sep } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import { exists } from './directories.ts';
import { commitOf, currentBranch, type Git, type Repository } from './git.ts';
import { registrationOf, registrationsOf } from './registrations.ts';
import { FROM_THE_REMOTE } from './starting-point.ts';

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
