import { dirname, join, resolve } from 'node:path';
import { entriesOf, textOf } from './directories.ts';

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
