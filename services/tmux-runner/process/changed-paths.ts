import { createGit } from '../checkout/git.ts';
import type { Runner } from '../runner.ts';

const TIMEOUT_MS = 10_000;

/** Every path that differs from the default branch, committed or not. Undefined when git cannot say. */
export async function listChangedPaths(
  { host, config }: Runner,
  root: string,
  defaultBranch = 'HEAD',
): Promise<string[] | undefined> {
  const binary = config().routing.workspace.gitBinary;
  const git = createGit({ host, binary, timeoutMs: TIMEOUT_MS, token: async () => undefined, tokenHost: '' });
  try {
    const base = await git.run(root, ['merge-base', 'HEAD', `refs/remotes/origin/${defaultBranch}`]);
    const diff = ['diff', '--name-only', '--no-renames', '-z', base];
    const lists = await Promise.all([
      git.run(root, [...diff, 'HEAD', '--']),
      git.run(root, [...diff, '--']),
      git.run(root, ['ls-files', '--others', '--exclude-standard', '-z']),
    ]);
    return [...new Set(lists.flatMap((list) => list.split('\0')).filter(Boolean))];
  } catch {
    return undefined;
  }
}
