import { rename, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errorText } from '../../../libs/text/error-text.ts';
import { furnish, recordOf } from './adopt.ts';
import { convertWorktree, findWorktree, type Worktree } from './convert.ts';
import { exists, scratchFor } from './directories.ts';
import { type Job, runOperatorCommands } from './job.ts';
import { assertNoSymlinks, withinLayout } from './request.ts';
import { setAside } from './set-aside.ts';
import { findUnsavedWork } from './unsaved.ts';
import { clearUnfinished, FOLDERS, withLock, writeRecord } from './workspace.ts';

export type Removed =
  /** `unsaved` went aside with it. */
  | { outcome: 'removed'; setAsideAs?: string; unsaved: string[]; teardownError?: string }
  | { outcome: 'absent' }
  | { outcome: 'kept'; unsaved: string[] };

/** Sets the checkout aside. Without `force`, one that holds unsaved work stays where it is. */
export async function removeCheckout(job: Job, stored: string, force: boolean): Promise<Removed> {
  const { workspace, request } = job;
  const place = withinLayout(workspace, stored);
  if (!place) {
    if (!(await exists(stored))) return { outcome: 'absent' };
    throw new Error(`${stored} is not a work item's checkout under ${workspace.root}, so it was left alone`);
  }
  const { path, strategy } = place;

  return withLock(workspace, path, async () => {
    await assertNoSymlinks(workspace, path);
    let worktree = await findWorktree(job, path);
    if (worktree && !(await exists(path))) {
      // Its HEAD may be the only way to some commits.
      await convertWorktree(job, worktree);
      worktree = undefined;
    }
    const unsaved = await findUnsavedWork(job, path, force ? 'as-known' : 'fresh');
    if (unsaved.length > 0 && !force) return { outcome: 'kept', unsaved };
    if (!(await exists(path))) return clearUnfinished(workspace, path).then(() => ({ outcome: 'absent' }));

    if (worktree) unsaved.push(...(await takeAlong(job, worktree)));
    // One that git cannot read has none to remember.
    await rememberBranch(job, path).catch(() => {});
    const errors = await runOperatorCommands(job, 'teardown', path).catch((error: unknown) => [errorText(error)]);
    const setAsideAs = await setAside(workspace, { ref: request.ref, path, unsaved });
    await clearUnfinished(workspace, path);
    if (strategy === 'clone') await removeEmptyParents(path, join(workspace.root, FOLDERS.clone));
    return { outcome: 'removed', setAsideAs, unsaved, ...(errors.length > 0 && { teardownError: errors.join('\n') }) };
  });
}

/** A damaged worktree must go too, and its registration with it. Resolves with the doubt that this leaves. */
async function takeAlong(job: Job, worktree: Worktree): Promise<string[]> {
  try {
    await convertWorktree(job, worktree);
    return [];
  } catch (error) {
    await rename(worktree.gitDir, scratchFor(join(worktree.path, '.git')));
    return [`its commits are still in ${worktree.shared}: ${errorText(error)}`];
  }
}

/** The next checkout starts on it. */
async function rememberBranch(job: Job, path: string): Promise<void> {
  const record = await recordOf(job, path);
  if (record.isNew) await furnish(job, path, undefined);
  await writeRecord(job.workspace, path, record);
}

async function removeEmptyParents(path: string, top: string): Promise<void> {
  for (let parent = dirname(path); parent !== top; parent = dirname(parent)) await rmdir(parent).catch(() => undefined);
}
