import { rmSync } from 'node:fs';
import type { Command } from 'commander';
import { execa } from 'execa';
import { shellOfferSchema } from '../../../../libs/api/session-view.ts';
import { takeShell } from '../../../tmux-runner/session/shell.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { readConfig } from '../../read-config.ts';

/** Exits as the shell does. */
export async function openShell(ref: string, line: string | undefined, command: Command): Promise<void> {
  const { id, runner } = await connectApi(command).post('/sessions/shell', { ref }, shellOfferSchema);
  const shell = takeShell(readConfig(command).config, id);
  if (!shell) throw new CliError(1, `${ref} runs on ${runner}; open the shell on that machine`);
  if (!shell.gatewayRun) console.error('note: routing.sandbox.enabled is false, so this shell is not confined');
  const [program, ...args] = [...shell.argv, ...(line === undefined ? [] : ['-c', line])];
  const child = execa(program, args, { env: shell.env, stdio: 'inherit', reject: false });
  // The terminal sends Ctrl-C to the shell too. Whatever ends it, we stay to close its way out.
  process.on('SIGINT', () => {});
  for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill('SIGKILL'));
  process.exitCode = (await child).exitCode ?? 1;
  if (shell.gatewayRun) rmSync(shell.gatewayRun, { recursive: true, force: true });
}
