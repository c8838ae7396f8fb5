import { lstat } from 'node:fs/promises';
import { isAbsolute, join, relative, sep } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import { unlessMissing } from './directories.ts';
import type { CheckoutRequest } from './request.ts';
import type { Workspace } from './workspace.ts';

export type Place = Omit<Checkout, 'branch'>;

const WORKTREES = '.worktrees';
export const OWN_CLONES = '.work-items';

export function placeFor(root: string, strategy: Place['strategy'], request: CheckoutRequest, suffix = ''): Place {
  // A colon in a checkout's path would split PATH entries such as node_modules/.bin.
  const repository = join(request.host.replace(':', '_'), request.owner, request.repo + suffix);
  if (strategy === 'worktree') {
    return { strategy, path: join(root, WORKTREES, repository, request.slug), mainClone: join(root, repository) };
  }
  const path = join(root, OWN_CLONES, request.slug, repository);
  return { strategy, path, mainClone: path };
}

/** The place by its real paths, or undefined when `placeFor` could not have made it under this root. */
export function withinLayout(workspace: Workspace, { strategy, path, mainClone }: Place): Place | undefined {
  const steps = stepsFromRoot(workspace, path);
  if (steps.length !== 5 || steps[0] !== (strategy === 'worktree' ? WORKTREES : OWN_CLONES)) return undefined;
  const real = join(workspace.root, ...steps);
  if (strategy === 'clone') return { strategy, path: real, mainClone: real };
  const cloneSteps = stepsFromRoot(workspace, mainClone);
  if (cloneSteps.length !== 3) return undefined;
  return { strategy, path: real, mainClone: join(workspace.root, ...cloneSteps) };
}

export async function assertNoSymlinks(workspace: Workspace, { path, mainClone }: Place): Promise<void> {
  for (const target of new Set([path, mainClone])) {
    let current = workspace.root;
    for (const step of stepsFromRoot(workspace, target)) {
      current = join(current, step);
      if ((await unlessMissing(lstat(current)))?.isSymbolicLink()) {
        throw new Error(`${current} is a symlink, and none is followed below the workspace root`);
      }
    }
  }
}

/** Empty for a path that is not below the root. */
function stepsFromRoot({ root, configuredRoot }: Workspace, path: string): string[] {
  if (!isAbsolute(path)) return [];
  const candidates = [root, configuredRoot].map((base) => relative(base, path).split(sep));
  return candidates.find(([first]) => first && first !== '..') ?? [];
}
