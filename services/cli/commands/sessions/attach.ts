import { spawnSync } from 'node:child_process';
import type { Command } from 'commander';
import { sessionViewSchema } from '../../../../libs/api/session-view.ts';
import { socketFlags } from '../../../../libs/domain/terminal.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { readConfig } from '../../read-config.ts';
import { act } from './act.ts';

export async function attach(ref: string, readOnly: boolean, command: Command): Promise<void> {
  const session = await connectApi(command).get('/sessions/one', { ref }, sessionViewSchema);
  if (session.state === 'hibernated' && session.status !== 'closed') {
    console.error(`${session.ref}: waking its agent`);
    await act(command, '/sessions/wake', { ref: session.ref });
    if (process.exitCode) return;
  }
  const { routing, runner } = readConfig(command).config;
  const { socket, binary } = routing.tmux;
  const server = socketFlags(socket);
  const target = ['-t', `=${session.tmuxTarget}`];
  // With TMUX set, tmux refuses to nest, and takes the surrounding server for the default one.
  const env = { ...process.env, TMUX: undefined };
  const remedy = `Start its agent with \`the-loop sessions start --work-item ${session.ref}\`.`;

  const probe = spawnSync(binary, [...server, 'has-session', ...target], { env, stdio: 'ignore' });
  if (probe.error) throw new CliError(2, `cannot run ${binary} (${probe.error.message}); check routing.tmux.binary`);
  if (!session.tmuxTarget || probe.status !== 0) {
    const elsewhere = `It runs on ${session.runner}; attach on that host.`;
    throw new CliError(
      1,
      `${session.ref} has no tmux session here. ${session.runner === runner.name ? remedy : elsewhere}`,
    );
  }
  if (session.status === 'dead' || session.status === 'closed')
    console.error(`The session is ${session.status}, so this shows its last screen. ${remedy}`);
  const mode = readOnly || session.status !== 'active' ? ['-r'] : [];
  const { status } = spawnSync(binary, [...server, 'attach-session', ...mode, ...target], { env, stdio: 'inherit' });
  process.exitCode = status === 0 ? 0 : 1;
}
