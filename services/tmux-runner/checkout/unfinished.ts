import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { exists } from './directories.ts';
import { digest, type Workspace } from './workspace.ts';

// The mark stands from before a checkout's first file until its last setup command has succeeded.
function markOf({ root }: Workspace, path: string): string {
  return join(root, '.unfinished', digest(path));
}

export async function markUnfinished(workspace: Workspace, path: string): Promise<void> {
  const mark = markOf(workspace, path);
  await mkdir(dirname(mark), { recursive: true });
  await writeFile(mark, `${path}\n`, { flush: true });
}

export function isUnfinished(workspace: Workspace, path: string): Promise<boolean> {
  return exists(markOf(workspace, path));
}

export function clearUnfinished(workspace: Workspace, path: string): Promise<void> {
  return rm(markOf(workspace, path), { force: true });
}
