import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { ExecaError, execa } from 'execa';
import { until } from './until.ts';

const NO_SERVER = /no server running|error connecting to|server exited|no current target|no sessions/;

/** A tmux server on a socket in `dir`. It starts with its first session, whoever makes that. */
export function privateTmux(dir: string, name = 'tmux.sock') {
  mkdirSync(dir, { recursive: true });
  const socket = resolve(dir, name);
  const viewers: string[] = [];

  return {
    socket,
    run: (...args: string[]): Promise<string> => tmux(socket, args),
    sessions: (): Promise<string[]> => linesIfRunning(socket, ['list-sessions', '-F', '#{session_name}']),
    buffers: (): Promise<string[]> => linesIfRunning(socket, ['list-buffers', '-F', '#{buffer_name}']),

    /** The pane's text with its scrollback, wrapped lines joined. */
    screen: (name: string): Promise<string> => tmux(socket, ['capture-pane', '-p', '-J', '-S', '-', '-t', `=${name}:`]),

    /** The client's terminal is a pane of a second server, so no pty library is needed. */
    async attachReadOnly(name: string): Promise<() => Promise<void>> {
      await tmux(socket, ['has-session', '-t', `=${name}`]);
      const viewer = resolve(dir, `view${viewers.length}.sock`);
      viewers.push(viewer);
      const attach = ['env', '-u', 'TMUX', 'tmux', ...flags(socket), 'attach-session', '-r', '-t', `=${name}`];
      const tty = await tmux(viewer, ['new-session', '-d', '-x', '200', '-y', '50', '-PF', '#{pane_tty}', ...attach]);
      const attached = async (): Promise<boolean> =>
        (await linesIfRunning(socket, ['list-clients', '-F', '#{client_tty} #{client_readonly}'])).includes(`${tty} 1`);
      await until(`a read-only client on ${name}`, attached);
      return async () => {
        await linesIfRunning(viewer, ['kill-server']);
        await until(`the read-only client to leave ${name}`, async () => !(await attached()));
      };
    },

    async stop(): Promise<void> {
      // An agent that is merely hung up on goes on writing to the folder that the test is about to remove.
      const pids = await linesIfRunning(socket, ['list-panes', '-a', '-F', '#{?pane_dead,,#{pane_pid}}']);
      for (const pid of pids) killGroup(Number(pid));
      await Promise.all([...viewers, socket].map((server) => linesIfRunning(server, ['kill-server'])));
    },
  };
}

function flags(socket: string): string[] {
  return ['-u', '-S', socket, '-f', '/dev/null'];
}

async function tmux(socket: string, args: string[]): Promise<string> {
  const env = { TMUX: undefined, TMUX_PANE: undefined };
  return (await execa('tmux', [...flags(socket), ...args], { env, stdin: 'ignore', timeout: 30_000 })).stdout;
}

async function linesIfRunning(socket: string, args: string[]): Promise<string[]> {
  try {
    return (await tmux(socket, args)).split('\n').filter(Boolean);
  } catch (error) {
    if (error instanceof ExecaError && NO_SERVER.test(String(error.stderr))) return [];
    throw error;
  }
}

function killGroup(leader: number): void {
  try {
    if (leader > 1) process.kill(-leader, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}
