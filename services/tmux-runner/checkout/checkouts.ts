import { resolve } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import type { Host } from '../../../libs/machine/host.ts';
import { createGit } from './git.ts';
import type { OperatorCommand } from './operator-commands.ts';
import { prepareCheckout } from './prepare.ts';
import { type Removal, removeCheckout } from './remove.ts';
import type { CheckoutRequest } from './request.ts';
import { findUnsavedWork } from './unsaved-work.ts';
import { openWorkspace, type Workspace } from './workspace.ts';

export type { CheckoutRequest };

export interface CheckoutSettings {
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

export interface Checkouts {
  prepare(request: CheckoutRequest): Promise<{ outcome: 'created' | 'reused'; checkout: Checkout } | Failure>;
  /** Short lines for a person; empty when removal would lose nothing. Doubt counts as unsaved work. */
  unsavedWork(checkout: Checkout): Promise<string[]>;
  remove(checkout: Checkout, options: { ref: string; force: boolean }): Promise<Removal | Failure>;
}

interface Dependencies {
  host: Host;
  settings: CheckoutSettings;
  token: (cloneUrl: string) => Promise<string | undefined>;
  /** The only host, with its port if it has one, that the token may be sent to. */
  tokenHost: string;
}

export function createCheckouts({ host, settings, token, tokenHost }: Dependencies): Checkouts {
  const git = createGit({ host, token, tokenHost, binary: settings.gitBinary, timeoutMs: settings.timeoutMs });
  const refreshes: Workspace['refreshes'] = new Map();

  async function inWorkspace<T>(action: (workspace: Workspace) => Promise<T>): Promise<T | Failure> {
    try {
      return await action(await openWorkspace(resolve(settings.root), { host, git, refreshes }));
    } catch (error) {
      return { outcome: 'failed', error: error instanceof Error ? error.message : String(error) };
    }
  }

  return {
    prepare: (request) => inWorkspace((workspace) => prepareCheckout(workspace, request, settings)),
    unsavedWork: (checkout) => findUnsavedWork(git, checkout),
    remove: (checkout, options) =>
      inWorkspace((workspace) => removeCheckout(workspace, checkout, { ...options, teardown: settings.teardown })),
  };
}
