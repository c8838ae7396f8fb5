import { execa } from 'execa';
import type { Stack } from '../support/stack.ts';

/** A shell starts them, since a large Node process is slow to fork. Bash has a clock that starts no process. */
const SCRIPT = `socket=$1 session=$2
tmux() { command tmux -S "$socket" "$@"; }
for ((index = 0; index < $3; index++)); do
  start=$EPOCHREALTIME
  tmux has-session -t "=$session"
  tmux list-panes -t "=$session:" -F '#{pane_dead}' >/dev/null
  tmux load-buffer -b text - <<<"plain $index"
  tmux paste-buffer -p -d -b text -t "=$session:"
  tmux load-buffer -b enter - <<<''
  tmux paste-buffer -d -b enter -t "=$session:"
  echo "$start $EPOCHREALTIME"
done`;

/** The baseline: six tmux processes for each message, one message at a time, with no HTTP and no disk. Milliseconds each. */
export async function plainDeliveries(stack: Stack, sessionName: string, count: number) {
  const args = ['--norc', '-ec', SCRIPT, 'bash', stack.tmux.socket, sessionName, String(count)];
  const { stdout } = await execa('bash', args, { extendEnv: false, env: { PATH: process.env.PATH, LC_NUMERIC: 'C' } });
  return stdout
    .split('\n')
    .map((line) => line.split(' ').map(Number))
    .map(([start, end]) => (end - start) * 1000);
}
