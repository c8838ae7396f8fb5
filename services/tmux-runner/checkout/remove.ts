import { rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import { deleteScratch, exists, scratchFor } from './directories.ts';
import { assertNoSymlinks, OWN_CLONES, type Place, withinLayout } from './layout.ts';
import { withLock } from './lock.ts';
import { type OperatorCommand, runOperatorCommand } from './operator-commands.ts';
import { registrationOf } from './registrations.ts';
import { startRefOf } from './starting-point.ts';
import { clearUnfinished } from './unfinished.ts';
import { findUnsavedWork } from './unsaved-work.ts';
import type { Workspace } from './workspace.ts';

export type Removal =
  { outcome: 'removed'; teardownError?: string } | { outcome: 'absent' } | { outcome: 'kept'; unsaved: string[] };

export async function removeCheckout(
  workspace: Workspace,
  checkout: Checkout,
  { ref, force, teardown }: { ref: string; force: boolean; teardown: readonly OperatorCommand[] },
): Promise<Removal> {
  const place = withinLayout(workspace, checkout);
  if (!place) {
    if (!(await exists(checkout.path))) return { outcome: 'absent' };
    throw new Error(`${checkout.path} is not a work item's checkout under ${workspace.root}, so it was left alone`);
  }
  const { path } = place;

  return withLock(workspace, path, async () => {
    await assertNoSymlinks(workspace, place);
    const unsaved = force ? [] : await findUnsavedWork(workspace.git, place);
    if (unsaved.length > 0) return { outcome: 'kept', unsaved };

    const present = await exists(path);
    const errors: string[] = [];
    for (const command of present ? teardown : []) {
      const error = await runOperatorCommand(workspace.host, command, { stage: 'teardown', path, ref });
      if (error) errors.push(error);
    }
    await erase(workspace, place);
    if (!present) return { outcome: 'absent' };
    return { outcome: 'removed', ...(errors.length > 0 && { teardownError: errors.join('\n') }) };
  });
}

async function erase(workspace: Workspace, place: Place): Promise<void> {
  const { path } = place;
  // Renamed first: half a checkout, left by a crash, would look like uncommitted deletions.
  if (await exists(path)) await rename(path, scratchFor(path));
  if (place.strategy === 'worktree') await unregister(workspace, place);
  await clearUnfinished(workspace, path);
  await deleteScratch(workspace.host, path);
  if (place.strategy === 'clone') await removeEmptyParents(path, join(workspace.root, OWN_CLONES));
}

/** Not `git worktree prune`, which would also forget the HEAD of every other worktree whose directory is away. */
function unregister(workspace: Workspace, { path, mainClone }: Place): Promise<void> {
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
