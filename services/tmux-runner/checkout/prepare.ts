import { join } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import { type Job, refreshClone, repositoryIdOf } from './clones.ts';
import { entriesOf, exists } from './directories.ts';
import { currentBranch } from './git.ts';
import { assertNoSymlinks, type Place, placeFor, withinLayout } from './layout.ts';
import { withLock } from './lock.ts';
import { type OperatorCommand, runOperatorCommand } from './operator-commands.ts';
import { createOwnClone } from './own-clone.ts';
import { assertValidRequest, type CheckoutRequest, remoteOf } from './request.ts';
import { clearUnfinished, isUnfinished, markUnfinished } from './unfinished.ts';
import { digest, type Workspace } from './workspace.ts';
import { createWorktree, freshenSharedClone } from './worktree.ts';

interface Settings {
  strategy: Place['strategy'];
  cloneProtocol: 'https' | 'ssh';
  setup: readonly OperatorCommand[];
}

export async function prepareCheckout(
  workspace: Workspace,
  request: CheckoutRequest,
  { strategy, cloneProtocol, setup }: Settings,
): Promise<{ outcome: 'created' | 'reused'; checkout: Checkout }> {
  assertValidRequest(request);
  const job = { workspace, request, remote: remoteOf(request, cloneProtocol), askedAt: performance.now() };
  const place = (await formerPlace(job)) ?? (await newPlace(job, strategy));
  const { path } = place;

  return withLock(workspace, path, async () => {
    const state = await inspect(job, path);
    if (state === 'ready') await refresh(job, place);
    if (state === 'missing') {
      await assertNoSymlinks(workspace, place);
      await markUnfinished(workspace, path);
      await (place.strategy === 'worktree' ? createWorktree(job, place) : createOwnClone(job, path));
    }
    if (state !== 'ready') {
      for (const command of setup) {
        const error = await runOperatorCommand(workspace.host, command, { stage: 'setup', path, ref: request.ref });
        if (error) throw new Error(error);
      }
      await clearUnfinished(workspace, path);
    }
    const branch = await currentBranch(workspace.git, path);
    return { outcome: state === 'ready' ? 'reused' : 'created', checkout: { ...place, ...(branch && { branch }) } };
  });
}

/** Agents find their conversations by directory, so a work item keeps its path whenever it can. */
async function formerPlace(job: Job): Promise<Place | undefined> {
  const { existing } = job.request;
  if (!existing) return undefined;
  const { path, strategy, mainClone } = existing;
  if ((await entriesOf(path)).length > 0) return { path, strategy, mainClone };
  const place = withinLayout(job.workspace, existing);
  return place && !(await holdsAnotherRepository(job, place.mainClone)) ? place : undefined;
}

async function newPlace(job: Job, strategy: Place['strategy']): Promise<Place> {
  const { workspace, request } = job;
  const byName = placeFor(workspace.root, strategy, request);
  const byId = placeFor(workspace.root, strategy, request, `+${digest(request.repoId)}`);
  const taken = (await exists(byId.mainClone)) || (await holdsAnotherRepository(job, byName.mainClone));
  const place = taken ? byId : byName;
  await assertNoSymlinks(workspace, place);
  return place;
}

async function holdsAnotherRepository({ workspace, request }: Job, clone: string): Promise<boolean> {
  const id = (await exists(clone)) ? await repositoryIdOf(workspace.git, clone) : undefined;
  return id !== undefined && id !== request.repoId;
}

async function inspect({ workspace, request }: Job, path: string): Promise<'missing' | 'needs-setup' | 'ready'> {
  if ((await entriesOf(path)).length === 0) return 'missing';
  const unfinished = await isUnfinished(workspace, path);
  const gitDir = await workspace.git.ask(path, ['rev-parse', '--absolute-git-dir']);
  if (request.existing?.path === path && !unfinished) {
    // An agent may be at work in it, so it is not ours to move.
    if (!gitDir) throw new Error(`git cannot read the checkout ${path}: repair it, or move it away to get a new one`);
    return 'ready';
  }
  if (!gitDir || !(await exists(join(gitDir, 'index')))) return 'missing';
  return unfinished ? 'needs-setup' : 'ready';
}

/** The checkout is usable as it is, whatever happens here. */
async function refresh(job: Job, { strategy, mainClone }: Place): Promise<void> {
  const { workspace } = job;
  const refreshing =
    strategy === 'clone'
      ? refreshClone(job, mainClone)
      : withLock(workspace, mainClone, () => freshenSharedClone(job, mainClone));
  await refreshing.catch(() => undefined);
}
