import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import type { Command } from 'commander';
import { actionOutcomeSchema } from '../../../../libs/api/requests.ts';
import { sessionViewSchema } from '../../../../libs/api/session-view.ts';
import { socketFlags } from '../../../../libs/domain/notice.ts';
import { tmuxSocket } from '../../../../libs/runtime/state-paths.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { localUser, readText } from '../../input.ts';
import { printOutcome } from '../../output/print.ts';
import { postOnce } from '../../post-once.ts';
import { readConfig } from '../../read-config.ts';

/** The service bounds each of its own waits, and a reset of everything has many. */
const TIMEOUT_MS = 3_600_000;

/** Posts an action in the local user's name, and prints how it went. */
export async function act(command: Command, path: string, body: object): Promise<void> {
  printOutcome(await connectApi(command, TIMEOUT_MS).post(path, { ...body, actor: localUser() }, actionOutcomeSchema));
}

export async function reply(
  ref: string,
  { text, textFile, comment }: { text?: string; textFile?: string; comment?: boolean },
  command: Command,
): Promise<void> {
  const request = { ref, text: await readText('text', text, textFile), comment, actor: localUser() };
  printOutcome(await postOnce(connectApi(command), '/sessions/reply', request, actionOutcomeSchema));
}

export async function reset(
  refs: string[],
  options: { all?: boolean; dryRun?: boolean },
  command: Command,
): Promise<void> {
  const { all, dryRun } = options;
  if (all && refs.length > 0) throw new CliError(2, '--work-item and --all are mutually exclusive; give one of them');
  if (!all && refs.length === 0)
    throw new CliError(2, 'name what to reset with --work-item <ref>, or --all; a bare reset never means everything');
  await act(command, '/sessions/reset', { refs, all, dryRun });
}

export async function attach(ref: string, readOnly: boolean, command: Command): Promise<void> {
  const session = await connectApi(command).get('/sessions/one', { ref }, sessionViewSchema);
  if (session.state === 'hibernated' && session.status !== 'closed') {
    console.error(`${session.ref}: waking its agent`);
    await act(command, '/sessions/wake', { ref: session.ref });
    if (process.exitCode) return;
  }
  const { config } = readConfig(command);
  const { routing, runner } = config;
  const { binary } = routing.tmux;
  const server = socketFlags(
    session.runner === runner.name && session.state !== 'hibernated' ? session.tmuxSocket : tmuxSocket(config),
  );
  const target = ['-t', `=${session.tmuxTarget}`];
  // With TMUX set, tmux refuses to nest, and takes the surrounding server for the default one.
  const env = { ...process.env, TMUX: undefined };
  const remedy = `Start its agent with \`the-loop sessions start --work-item ${session.ref}\`.`;

  const probe = spawnSync(binary, [...server, 'has-session', ...target], { env, stdio: 'ignore' });
  if (probe.error) throw new CliError(2, `cannot run ${binary} (${probe.error.message}); check routing.tmux.binary`);
  if (!session.tmuxTarget || probe.status !== 0) {
    const elsewhere = `It runs on ${session.runner}; attach on that machine.`;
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

export function printSocket(command: Command): void {
  const socket = tmuxSocket(readConfig(command).config);
  console.log(
    socket.includes('/') ? socket : join(process.env.TMUX_TMPDIR || '/tmp', `tmux-${process.getuid?.()}`, socket),
  );
}
