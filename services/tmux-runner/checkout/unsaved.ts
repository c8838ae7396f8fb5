import { join, sep } from 'node:path';
import { EXECUTION_LOG_FILE, GRAPH_STATE_FILE } from '../../../libs/process/mirror/mirrors.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { findWorktree } from './convert.ts';
import { exists } from './directories.ts';
import { commitOf, currentBranch, type Git, linesOf } from './git.ts';
import type { Job } from './job.ts';
import { findMirror, type Mirror, neverOnRemote, refreshMirror } from './mirror.ts';

/** An earlier release kept the commit at which a checkout began, such as a fork's head, under these refs. */
const FROM_THE_REMOTE = ['--remotes', '--glob=refs/the-loop/start/*'];

/**
 * Short lines for a person; empty when nothing is known to be unsaved. Doubt counts as unsaved work.
 * `fresh` asks the remote whether commits have been merged meanwhile.
 */
export async function findUnsavedWork(job: Job, path: string, knowledge: 'fresh' | 'as-known'): Promise<string[]> {
  try {
    return (await exists(path)) ? await survey(job, path, knowledge) : [];
  } catch (error) {
    return [`cannot tell whether all work is saved: ${errorText(error)}`];
  }
}

async function survey(job: Job, path: string, knowledge: 'fresh' | 'as-known'): Promise<string[]> {
  const shared = (await findWorktree(job, path))?.shared;
  const grant = { reads: shared ? [shared] : [] };
  const inside = job.gitIn(path, grant);
  const changes = await changedFiles(inside, path);
  // A shared clone's branches and stash may be anyone's, and they stay there.
  const branches = shared ? [] : linesOf(await inside.run(path, ['rev-parse', '--branches']));
  const stashes = shared ? [] : linesOf(await inside.run(path, ['stash', 'list', '--format=%gd']));
  // Agents make worktrees of their own, often in an ignored directory.
  const others = (await worktreesOf(inside, path)).filter((other) => !shared || other.path.startsWith(path + sep));
  const heads = [await commitOf(inside, path, 'HEAD'), ...others.map(({ head }) => head)];
  if (!heads[0] && !(await currentBranch(inside, path))) throw new Error('its HEAD names no commit');
  const tips = [...new Set([...heads.flatMap((head) => head ?? []), ...branches])];

  const unpushed = async (some: string[]): Promise<string[]> =>
    some.length > 0 ? linesOf(await inside.run(path, ['rev-list', ...some, '--not', ...FROM_THE_REMOTE, '--'])) : [];
  let commits = await unpushed(tips);
  if (commits.length > 0) {
    const fresh = knowledge === 'fresh' ? await refreshMirror(job).catch(() => undefined) : undefined;
    const mirror = fresh ?? (await findMirror(job));
    const doubtful = await neverOnRemote(job, mirror, commits);
    const unmerged: string[] = [];
    for (const tip of tips.filter((each) => doubtful.includes(each))) {
      if (!mirror || !(await isMerged(job, { path, reads: grant.reads, mirror }, tip))) unmerged.push(tip);
    }
    commits = (await unpushed(unmerged)).filter((commit) => doubtful.includes(commit));
  }

  const lines = [
    ...changes,
    ...summary(
      'unpushed commit',
      commits.map((commit) => commit.slice(0, 7)),
    ),
    ...summary('stashed change', stashes),
    ...(await commitsOfSubmodules(inside, path)),
  ];
  for (const other of others) {
    // One in the agent's home is out of this sandbox's sight.
    const unseen = !other.isThere && (await exists(join(other.path, '.git'))) ? ['it could not be looked at'] : [];
    const found = other.isThere ? await changedFiles(inside, other.path) : unseen;
    lines.push(...found.map((line) => `in its worktree ${other.path}: ${line}`));
  }
  return lines;
}

/** Whether the default branch has the same changes under other names: commit by commit, or squashed into one. */
async function isMerged(
  job: Job,
  { path, reads, mirror }: { path: string; reads: string[]; mirror: Mirror },
  tip: string,
): Promise<boolean> {
  const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${join(mirror.gitDir, 'objects').replace(/["\\]/g, '\\$&')}"` };
  const inside = job.gitIn(path, { reads, env });
  const target = await commitOf(job.git, mirror, 'HEAD');
  const base = target && (await inside.ask(path, ['merge-base', target, tip]));
  if (!base) return false;
  const hasAllOf = async (commit: string): Promise<boolean> =>
    (await inside.run(path, ['rev-list', '--cherry-pick', '--right-only', `${target}...${commit}`, '--'])) === '';
  if (await hasAllOf(tip)) return true;
  const identity = ['-c', 'user.name=the-loop', '-c', 'user.email=the-loop@localhost'];
  return hasAllOf(await inside.run(path, [...identity, 'commit-tree', '-p', base, '-m', 'Squash', `${tip}^{tree}`]));
}

async function worktreesOf(git: Git, path: string): Promise<{ path: string; head?: string; isThere: boolean }[]> {
  const [_main, ...others] = (await git.run(path, ['worktree', 'list', '--porcelain'])).split('\n\n');
  return others.map((entry) => ({
    path: /^worktree (.*)/.exec(entry)?.[1] ?? '',
    head: /^HEAD (?!0+$)(\w+)$/m.exec(entry)?.[1],
    isThere: !/^prunable/m.test(entry),
  }));
}

async function changedFiles(git: Git, path: string): Promise<string[]> {
  // Spelled out, because config can hide both.
  const everything = ['--untracked-files=normal', '--ignore-submodules=none'];
  const entries: string[] = [];
  for (const entry of linesOf(await git.run(path, ['status', '--porcelain', ...everything])))
    if (!(await isOurMirror(git, path, entry))) entries.push(entry);
  const names = (untracked: boolean): string[] =>
    entries.filter((entry) => entry.startsWith('??') === untracked).map((entry) => entry.slice(3));
  return [...summary('uncommitted change', names(false)), ...summary('untracked file', names(true))];
}

/** The process's last steps are written into the spec folder and never pushed, since a push could void the approval. */
async function isOurMirror(git: Git, path: string, entry: string): Promise<boolean> {
  if (!entry.startsWith(' M ')) return false;
  if (entry.endsWith(`/${GRAPH_STATE_FILE}`)) return true;
  if (!entry.endsWith(`/${EXECUTION_LOG_FILE}`)) return false;
  const patch = await git.run(path, [
    'diff',
    '--no-ext-diff',
    '--no-color',
    '--unified=0',
    '--',
    `:(literal)${entry.slice(3)}`,
  ]);
  const hunks = linesOf(patch.slice(patch.indexOf('\n@@')));
  return hunks.length > 0 && hunks.every((line) => /^(@@|[+-]phase: )/.test(line));
}

async function commitsOfSubmodules(git: Git, path: string): Promise<string[]> {
  if (!(await exists(join(path, '.gitmodules')))) return [];
  const list = 'git rev-list --abbrev-commit HEAD --branches --not --remotes --tags --';
  const commits = await git.run(path, ['submodule', '--quiet', 'foreach', '--recursive', list]);
  return summary('unpushed submodule commit', linesOf(commits));
}

function summary(noun: string, items: string[]): string[] {
  if (items.length === 0) return [];
  const shown = items.length > 3 ? [...items.slice(0, 3), '...'] : items;
  return [`${items.length} ${noun}${items.length === 1 ? '' : 's'}: ${shown.join(', ')}`];
}
