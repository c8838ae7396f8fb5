import type { Config } from '../config/schema.ts';
import type { Command, CommandResult, Machine } from '../machine/machine.ts';
import { errorText } from '../text/error-text.ts';
import type { Grant, Policy, Sandbox } from './types.ts';

type Settings = Pick<Config['routing'], 'sandbox' | 'passEnv' | 'workspace'>;

const LISTS = ['reads', 'writes', 'hidden', 'programs', 'passEnv', 'withheld'] as const;

export const NOTHING = { reads: [], writes: [], hidden: [], programs: [], passEnv: [], withheld: [], env: {} };

/** What the operator's settings allow every command in `cwd`. */
export function policyFor({ sandbox, passEnv, workspace }: Settings, cwd: string, ...grants: Grant[]): Policy {
  const { readPaths: reads, writePaths: writes } = sandbox;
  return extend({ ...NOTHING, cwd, reads, writes, passEnv, programs: [workspace.gitBinary] }, ...grants);
}

/** Lists are joined. For the rest, the last word counts. */
function extend(policy: Policy, ...grants: Grant[]): Policy {
  const parts: Grant[] = [policy, ...grants];
  const lists = LISTS.map((name) => [name, parts.flatMap((part) => part[name] ?? [])]);
  const env = Object.assign({}, ...parts.map((part) => part.env));
  return Object.assign({}, ...parts, Object.fromEntries(lists), { env });
}

/** A machine whose every command runs under the policy, and starts in the policy's `cwd`. */
export function confinedMachine(machine: Machine, sandbox: Sandbox, policy: Policy): Machine {
  return {
    async run({ argv, env, cwd: _, ...command }: Command): Promise<CommandResult> {
      try {
        return await machine.run({ ...command, ...(await sandbox.wrap(argv, extend(policy, { env }))) });
      } catch (error) {
        return { outcome: 'not-started', error: errorText(error) };
      }
    },
  };
}
