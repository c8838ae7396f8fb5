import type { Command } from 'commander';
import { resolveHarness } from '../../../../libs/agents/resolve-harness.ts';
import type { TrustRequest } from '../../../tmux-runner/host/machine.ts';
import { CliError } from '../../cli-error.ts';
import { readConfig } from '../../read-config.ts';

export async function writeTrust({ harnessName, directories, cwd }: TrustRequest, command: Command): Promise<void> {
  const harness = resolveHarness(readConfig(command).config.routing, harnessName, process.env);
  if (!harness) throw new CliError(2, `routing.harnesses has no "${harnessName}"`);
  await harness.trust?.(directories, cwd);
}
