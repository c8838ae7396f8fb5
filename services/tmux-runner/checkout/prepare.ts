import { join } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import type { GitAccess } from '../../../libs/platform/code-host.ts';
import { createClone, type Job, refreshClone, repositoryIdOf } from './clones.ts';
import { entriesOf, exists } from './directories.ts';
import { currentBranch } from './git.ts';
import {
  assertNoSymlinks,
  assertValidRequest,
  type CheckoutRequest,
  type Paths,
  pathsFor,
  remoteOf,
  withinLayout,
} from './request.ts';
import { claimBranch, findStartingPoint } from './starting-point.ts';
import {
  clearUnfinished,
  digest,
  isUnfinished,
  markUnfinished,
  type OperatorCommand,
  runOperatorCommand,
  type Workspace,
  withLock,
} from './workspace.ts';
import { createWorktree, freshenSharedClone } from './worktree.ts';

interface Settings {
  access: GitAccess;
  strategy: Paths['strategy'];
  cloneProtocol: 'https' | 'ssh';
  setup: readonly OperatorCommand[];
}

export async function prepareCheckout(
  workspace: Workspace,
  request: CheckoutRequest,
  { access, strategy, cloneProtocol, setup }: Settings,
): Promise<{ outcome: 'created' | 'reused'; checkout: Checkout }> {
  assertValidRequest(request);
  const remote = { ...access, ...remoteOf(request, cloneProtocol), token: () => access.token(request) };
  const job = { workspace, request, remote, askedAt: performance.now() };
  const paths = (await formerPaths(job)) ?? (await newPaths(job, strategy));
  const { path } = paths;

  return withLock(workspace, path, async () => {
    const state = await inspect(job, path);
    if (state === 'ready') await refresh(job, paths);
    if (state === 'missing') {
      await assertNoSymlinks(workspace, paths);
      await markUnfinished(workspace, path);
      await (paths.strategy === 'worktree' ? createWorktree(job, paths) : createOwnClone(job, path));
    }
    if (state !== 'ready') {
      for (const command of setup) {
        const error = await runOperatorCommand(workspace.machine, command, { stage: 'setup', path, ref: request.ref });
        if (error) throw new Error(error);
      }
      await clearUnfinished(workspace, path);
    }
    const branch = await currentBranch(workspace.git, path);
    return { outcome: state === 'ready' ? 'reused' : 'created', checkout: { ...paths, ...(branch && { branch }) } };
  });
}

/** Agents find their conversations by directory, so a work item keeps its path whenever it can. */
async function formerPaths(job: Job): Promise<Paths | undefined> {
  const { existing } = job.request;
  if (!existing) return undefined;
  const { path, strategy, mainClone } = existing;
  if ((await entriesOf(path)).length > 0) return { path, strategy, mainClone };
  const paths = withinLayout(job.workspace, existing);
  return paths && !(await holdsAnotherRepository(job, paths.mainClone)) ? paths : undefined;
}

async function newPaths(job: Job, strategy: Paths['strategy']): Promise<Paths> {
  const { workspace, request } = job;
  const byName = pathsFor(workspace.root, strategy, request);
  const byId = pathsFor(workspace.root, strategy, request, `+${digest(request.repoId)}`);
  const taken = (await exists(byId.mainClone)) || (await holdsAnotherRepository(job, byName.mainClone));
  const paths = taken ? byId : byName;
  await assertNoSymlinks(workspace, paths);
  return paths;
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
async function refresh(job: Job, { strategy, mainClone }: Paths): Promise<void> {
  const { workspace } = job;
  const refreshing =
    strategy === 'clone'
      ? refreshClone(job, mainClone)
      : withLock(workspace, mainClone, () => freshenSharedClone(job, mainClone));
  await refreshing.catch(() => undefined);
}

async function createOwnClone(job: Job, path: string): Promise<void> {
  const { git } = job.workspace;
  await createClone(job, path, async (clone, defaultBranch) => {
    const start = await findStartingPoint(job, { clone, path, defaultBranch });
    if (start) {
      const branch = await claimBranch(git, clone, start);
      if (branch) await git.run(clone, ['symbolic-ref', 'HEAD', `refs/heads/${branch}`]);
      else await git.run(clone, ['update-ref', '--no-deref', 'HEAD', start.commit]);
    }
    // Online, because a filter such as Git LFS downloads while files are written.
    await git.online(clone, ['reset', '--quiet', '--hard', '--no-recurse-submodules'], job.remote);
  });
}
