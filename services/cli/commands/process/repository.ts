import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { findRepoRoot, type RepoConfig, readRepoConfig } from '../../../../libs/repo-config/repo-config.ts';
import { CliError } from '../../cli-error.ts';

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The repository that was named, or else the one around the working directory. */
export function openRepository(named: string | undefined): { root: string; config: RepoConfig } {
  const root = named === undefined ? findRepoRoot(process.cwd()) : resolve(named);
  if (!isFolder(root)) throw new CliError(2, `${root} is not a folder`);
  return { root, config: readRepoConfig(root) };
}
