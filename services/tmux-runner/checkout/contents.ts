import { join } from 'node:path';
import { AgentFolder } from '../../../libs/sandbox/agent-files.ts';
import type { Grant } from '../../../libs/sandbox/types.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { commitOf, type Git, type Repository } from './git.ts';
import type { Job } from './job.ts';
import type { Mirror } from './mirror.ts';
import type { Problem } from './workspace.ts';

// What a checkout needs besides its commits. It is fetched with the operator's logins, so the addresses come from the
// default branch alone: anyone can write a pull request's, and an agent can write those of its own branch.

export interface LargeFiles {
  areUsed: boolean;
  /** For the git that writes the files. It finds them beside the mirror's objects. */
  grant: Grant;
  problems: Problem[];
}

export async function fetchLargeFiles({ git, remote }: Job, mirror: Mirror, commit: string): Promise<LargeFiles> {
  const search = ['grep', '--quiet', '-E', '^[^#]*filter=lfs', commit, '--', ':(glob)**/.gitattributes'];
  if ((await git.ask(mirror, search)) === undefined) return { areUsed: false, grant: {}, problems: [] };
  try {
    await git.online(mirror, ['lfs', 'fetch', 'origin', commit], remote);
    return { areUsed: true, grant: { env: { GIT_LFS_SKIP_DOWNLOAD_ERRORS: '1' } }, problems: [] };
  } catch (error) {
    const problems: Problem[] = [{ gap: 'large-files', error: errorText(error) }];
    return { areUsed: false, grant: { env: { GIT_LFS_SKIP_SMUDGE: '1' } }, problems };
  }
}

/** In a new clone with no files, whose HEAD is the default branch. Resolves with what went wrong. */
export async function fetchSubmodules({ git, remote }: Job, clone: string, wanted: string[]): Promise<string[]> {
  const known = (await commitOf(git, clone, 'HEAD')) ? await submodulesAt(git, clone, 'HEAD') : [];
  const paths = wanted.filter((path) => known.includes(path));
  if (paths.length > 0) await git.run(clone, ['read-tree', 'HEAD']);
  const errors: string[] = [];
  // One at a time, so that one which is away keeps no other empty.
  for (const path of paths) {
    const update = ['submodule', 'update', '--quiet', '--init', '--recursive', '--', `:(literal)${path}`];
    await git.online(clone, update, remote).catch((error: unknown) => errors.push(errorText(error)));
  }
  dropLfsLogs(clone);
  return errors;
}

/** Git LFS logs a failure with the variables that it was given, which outside the sandbox are the operator's. */
export function dropLfsLogs(path: string): void {
  const checkout = new AgentFolder(path);
  const drop = (gitDir: string): void => {
    checkout.remove(join(gitDir, 'lfs', 'logs'));
    // A submodule's name may have slashes.
    const below = checkout.stat(join(gitDir, 'HEAD')) ? join(gitDir, 'modules') : gitDir;
    for (const name of checkout.list(below)) drop(join(below, name));
  };
  drop('.git');
}

export async function submodulesAt(git: Git, repository: Repository, commit: string): Promise<string[]> {
  if ((await git.ask(repository, ['cat-file', '-e', `${commit}:.gitmodules`])) === undefined) return [];
  const entries = (await git.run(repository, ['ls-tree', '-r', '-d', '-z', commit])).split('\0');
  return entries.filter((entry) => entry.startsWith('160000 ')).map((entry) => entry.slice(entry.indexOf('\t') + 1));
}

/** A problem if a submodule is empty, or not at the commit that the checkout names. */
export async function checkSubmodules(inside: Git, path: string, errors: string[] = []): Promise<Problem[]> {
  const status = await inside
    .run(path, ['submodule', 'status', '--recursive'])
    .catch((error) => `-${errorText(error)}`);
  const all = [...errors, ...(status.match(/^[-+].*/gm) ?? [])];
  return all.length > 0 ? [{ gap: 'submodules', error: all.join('\n') }] : [];
}
