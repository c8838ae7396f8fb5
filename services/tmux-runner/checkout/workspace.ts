import { createHash } from 'node:crypto';
import { mkdir, realpath } from 'node:fs/promises';
import type { Host } from '../../../libs/machine/host.ts';
import type { Git } from './git.ts';

export interface Workspace {
  /** A real path. */
  root: string;
  /** The root as the operator wrote it, which may lead through a symlink. */
  configuredRoot: string;
  host: Host;
  git: Git;
  /** The latest fetch of each shared clone, so that requests which waited for it need none of their own. */
  refreshes: Map<string, { repoId: string; startedAt: number; defaultBranch?: string }>;
}

export async function openWorkspace(
  configuredRoot: string,
  tools: Pick<Workspace, 'host' | 'git' | 'refreshes'>,
): Promise<Workspace> {
  await mkdir(configuredRoot, { recursive: true });
  return { ...tools, configuredRoot, root: await realpath(configuredRoot) };
}

/** A short name for any text that is safe in a path and in a ref. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}
