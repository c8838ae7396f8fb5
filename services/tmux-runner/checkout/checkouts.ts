import { resolve } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import type { Machine } from '../../../libs/machine/machine.ts';
import type { GitAccess } from '../../../libs/platform/code-host.ts';
import { createGit } from './git.ts';
import { prepareCheckout } from './prepare.ts';
import { findUnsavedWork, type Removed, removeCheckout } from './remove.ts';
import type { CheckoutRequest } from './request.ts';
import type { OperatorCommand } from './workspace.ts';
import { openWorkspace, type Workspace } from './workspace.ts';

interface CheckoutSettings {
  root: string;
  strategy: 'worktree' | 'clone';
  cloneProtocol: 'https' | 'ssh';
  gitBinary: string;
  /** For each git command. */
  timeoutMs: number;
  setup: readonly OperatorCommand[];
  teardown: readonly OperatorCommand[];
}

type Failure = { outcome: 'failed'; error: string };
export type Prepared = { outcome: 'created'; checkout: Checkout } | { outcome: 'reused'; checkout: Checkout } | Failure;
export type Removal = Removed | Failure;

export interface Checkouts {
  prepare(request: CheckoutRequest): Promise<Prepared>;
  /** Short lines for a person; empty when removal would lose nothing. Doubt counts as unsaved work. */
  unsavedWork(checkout: Checkout): Promise<string[]>;
  remove(checkout: Checkout, options: { ref: string; force: boolean }): Promise<Removal>;
}

export function createCheckouts(
  machine: Machine,
  settings: CheckoutSettings,
  accessTo: (code: CheckoutRequest) => GitAccess,
): Checkouts {
  const git = createGit(machine, settings.gitBinary, settings.timeoutMs);
  const refreshes: Workspace['refreshes'] = new Map();

  async function inWorkspace<T>(action: (workspace: Workspace) => Promise<T>): Promise<T | Failure> {
    try {
      return await action(await openWorkspace(resolve(settings.root), { machine, git, refreshes }));
    } catch (error) {
      return { outcome: 'failed', error: error instanceof Error ? error.message : String(error) };
    }
  }

  return {
    prepare: (request) =>
      inWorkspace((workspace) => prepareCheckout(workspace, request, { ...settings, access: accessTo(request) })),
    unsavedWork: (checkout) => findUnsavedWork(git, checkout),
    remove: (checkout, options) =>
      inWorkspace((workspace) => removeCheckout(workspace, checkout, { ...options, teardown: settings.teardown })),
  };
}
