import { describeFailure, type Machine } from '../../../libs/machine/machine.ts';
import type { GitAccess } from '../../../libs/platform/code-host.ts';
import type { Grant } from '../../../libs/sandbox/types.ts';
import type { Git, Login } from './git.ts';
import type { CheckoutRequest, Place, Remote } from './request.ts';
import type { Workspace } from './workspace.ts';

interface OperatorCommand {
  command: string;
  args: string[];
  timeoutSeconds: number;
}

export interface CheckoutSettings {
  root: string;
  strategy: Place['strategy'];
  cloneProtocol: 'https' | 'ssh';
  gitBinary: string;
  /** For each git command. */
  timeoutMs: number;
  setup: readonly OperatorCommand[];
  teardown: readonly OperatorCommand[];
  setAsideDays: number;
  setAsideDiskPercent: number;
}

/** The work item's sandbox. */
export interface Confinement {
  isEnabled: boolean;
  /** With no network. */
  machineIn(cwd: string, grant: Grant): Machine;
  /** Where git finds us from inside. */
  originUrl: string;
  /** With all that its agent may reach. */
  asAgent<T>(cwd: string, grant: Grant, use: (machine: Machine) => Promise<T>): Promise<T>;
}

export type WorkflowVerdict = 'allowed' | 'asked' | 'cannot-show' | 'nobody-to-ask';

/** One thing to do for one work item. */
export interface Job {
  /** Given the whole change that a push would make to CI workflows. */
  askForWorkflows?(change: string): Promise<WorkflowVerdict>;
  workspace: Workspace;
  settings: CheckoutSettings;
  request: CheckoutRequest;
  remote: Remote & Login & Pick<GitAccess, 'pullRef' | 'localLoginCommand'>;
  confinement: Confinement;
  /** What git needs in the sandbox. */
  grant(reads?: string[]): Grant;
  /** Runs as the operator, so only ever where no agent has written. */
  git: Git;
  /** For a folder that an agent can write. It reads the mirror's objects too. */
  gitIn(cwd: string, grant?: Grant): Git;
  /** On the `performance.now()` clock. A fetch that began later is fresh enough. */
  askedAt: number;
}

/** Resolves with what went wrong. A failure ends a setup, but not a teardown. */
export async function runOperatorCommands(job: Job, stage: 'setup' | 'teardown', cwd: string): Promise<string[]> {
  const commands = job.settings[stage];
  if (commands.length === 0) return [];
  return job.confinement.asAgent(cwd, job.grant(), async (machine) => {
    const errors: string[] = [];
    for (const { command, args, timeoutSeconds } of commands) {
      const [argv, timeoutMs] = [[command, ...args] as const, timeoutSeconds * 1000];
      const result = await machine.run({ argv, env: { THE_LOOP_WORK_ITEM: job.request.ref }, timeoutMs });
      if (result.outcome === 'exited' && result.code === 0) continue;
      errors.push(describeFailure(`${stage} command "${argv.join(' ')}"`, result, { timeoutMs }));
      if (stage === 'setup') break;
    }
    return errors;
  });
}
