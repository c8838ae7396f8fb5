import { basename } from 'node:path';
import type { Machine } from '../../../libs/machine/machine.ts';
import { listAllPanes, listPanes, type Pane } from './panes.ts';
import type { Tmux } from './tmux.ts';
import { quote } from './tmux.ts';

export type Probe =
  /** `pane` is the agent's, or in a session that we did not make, its first live one. */
  | { state: 'live'; name: string; pane: Pane; panes: Pane[] }
  | { state: 'dead'; name: string; pane: Pane; panes: Pane[]; left: 'dead-pane' | 'shell' | 'other-panes' }
  | { state: 'absent'; hasServer: boolean }
  /** No answer, which counts as live: nothing is spawned over it or destroyed. */
  | { state: 'unknown'; error: string };

export type Occupied = Extract<Probe, { pane: Pane }>;

/** tmux, and the machine that it runs on. */
export interface Reach {
  tmux: Tmux;
  machine: Machine;
}

export const SHELL = /^-?(sh|bash|dash|zsh|fish|ksh|ash|csh|tcsh|nu)$/;

const TAKES_A_VALUE = ['--rcfile', '--init-file', '-o', '-O'];

export async function probe({ tmux, machine }: Reach, name: string): Promise<Probe> {
  const listing = await listPanes(tmux, name);
  if (listing.outcome === 'unknown') return { state: 'unknown', error: listing.error };
  if (listing.outcome === 'no-server') return { state: 'absent', hasServer: false };
  const { panes } = listing;
  const pane = panes.find(({ epoch }) => epoch) ?? panes.find(({ dead }) => !dead) ?? panes[0];
  if (!pane) return { state: 'absent', hasServer: true };
  if (pane.dead) return { state: 'dead', name, pane, panes, left: 'dead-pane' };
  if (pane.owner && !pane.epoch) return { state: 'dead', name, pane, panes, left: 'other-panes' };
  if (pane.epoch && (await showsShellPrompt(machine, pane))) return { state: 'dead', name, pane, panes, left: 'shell' };
  return { state: 'live', name, pane, panes };
}

/** Like `probe`, but an agent whose session a person has renamed is found, and given its name back. */
export async function probeAgent(runner: Reach, name: string, epoch: string | undefined): Promise<Probe> {
  const found = await probe(runner, name);
  if (!epoch || found.state !== 'absent' || !found.hasServer) return found;
  const everywhere = await listAllPanes(runner.tmux);
  if (everywhere.outcome === 'unknown') return { state: 'unknown', error: everywhere.error };
  const pane =
    everywhere.outcome === 'listed' &&
    everywhere.panes.find((each) => each.epoch === epoch && each.owner && !each.dead);
  if (!pane) return found;
  await runner.tmux.run(`rename-session -t ${quote(pane.id)} ${quote(name)}`);
  return probe(runner, name);
}

/** Prints the arguments of the process in the foreground of a pane, one a line. */
const FOREGROUND_ARGUMENTS = `
if [ -r "/proc/$1/stat" ]; then
  read -r stat < "/proc/$1/stat"
  set -- \${stat##*) }
  tr '\\0' '\\n' < "/proc/$6/cmdline"
else
  ps -o args= -p $(ps -o tpgid= -p "$1") | tr ' ' '\\n'
fi`;

/** An agent may itself be a shell script. A shell with no script to run is a prompt, and would execute a paste. */
async function showsShellPrompt(machine: Machine, pane: Pane): Promise<boolean> {
  if (!SHELL.test(pane.command)) return false;
  const result = await machine.run({
    argv: ['sh', '-c', FOREGROUND_ARGUMENTS, 'sh', String(pane.pid)],
    timeoutMs: 5000,
  });
  if (result.outcome !== 'exited') throw new Error(`cannot tell what runs in pane ${pane.id}`);
  const [program = '', ...args] = result.stdout.split('\n').filter(Boolean);
  const hasNoScript = args.every((arg, index) => arg.startsWith('-') || TAKES_A_VALUE.includes(args[index - 1] ?? ''));
  return SHELL.test(basename(program)) && hasNoScript;
}
