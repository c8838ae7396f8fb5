import { once } from 'node:events';
import { connect } from 'node:net';
import type { Command } from 'commander';
import { loadDrivers } from '../../../../libs/agents/drivers.ts';
import { settingsFor } from '../../../../libs/config/settings.ts';
import { serveMachine } from '../../../../libs/machine/link.ts';
import { localMachine } from '../../../../libs/machine/machine.ts';
import { parseRef } from '../../../../libs/platform/refs.ts';
import { bubblewrap } from '../../../../libs/sandbox/bubblewrap/bubblewrap.ts';
import { doErrand, ERRAND_VARIABLE, errandSchema } from '../../../tmux-runner/gateway/on-machine.ts';
import type { TrustRequest } from '../../../tmux-runner/machine/access.ts';
import { answerOnHost } from '../../../tmux-runner/machine/host-sandbox.ts';
import { CliError } from '../../cli-error.ts';
import { readConfig } from '../../read-config.ts';

/** Runs commands for the runner that listens on `socketPath`, until it hangs up. */
export async function serveCommands(socketPath: string, withheld: readonly string[]): Promise<void> {
  const environment = Object.fromEntries(Object.entries(process.env).filter(([name]) => !withheld.includes(name)));
  const socket = connect(socketPath);
  await once(socket, 'connect');
  serveMachine(socket, localMachine(environment));
}

export async function writeTrust({ ref, harness, directories, cwd }: TrustRequest, command: Command): Promise<void> {
  const driver = (await loadDrivers())(settingsFor(readConfig(command).config, parseRef(ref)), harness, process.env);
  if (!driver) throw new CliError(2, `routing.harnesses has no "${harness}"`);
  await driver.trust?.(directories, cwd);
}

export async function wrapCommand(command: Command): Promise<void> {
  const { config, file } = readConfig(command);
  process.stdout.write(JSON.stringify(await answerOnHost(bubblewrap(config, file, process.env), process.env)));
}

export async function runErrand(): Promise<void> {
  const errand = errandSchema.parse(JSON.parse(process.env[ERRAND_VARIABLE] ?? ''));
  process.stdout.write(JSON.stringify(await doErrand(errand, process.env)));
}
