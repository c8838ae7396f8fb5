import type { Host } from '../../../libs/machine/host.ts';
import { describeFailure } from './describe-failure.ts';

export interface OperatorCommand {
  command: string;
  args: string[];
  timeoutSeconds: number;
}

/** Resolves with what went wrong, if anything did. */
export async function runOperatorCommand(
  host: Host,
  { command, args, timeoutSeconds }: OperatorCommand,
  { stage, path, ref }: { stage: 'setup' | 'teardown'; path: string; ref: string },
): Promise<string | undefined> {
  const timeoutMs = timeoutSeconds * 1000;
  const result = await host.run({ argv: [command, ...args], cwd: path, env: { THE_LOOP_WORK_ITEM: ref }, timeoutMs });
  if (result.outcome === 'exited' && result.code === 0) return undefined;
  return describeFailure(`${stage} command "${[command, ...args].join(' ')}"`, result, { timeoutMs });
}
