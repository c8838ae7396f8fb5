import type { Host } from '../../../libs/machine/host.ts';
import type { Pane } from '../tmux/panes.ts';

export const LINE_MODE_NOTE =
  'its program reads lines instead of pastes, so each line of a message is an input of its own, and very long ones are broken up';

/** The kernel cuts a line at 4,095 bytes in this mode, and a character takes up to four. */
const LONG_LINE = /(.{1000})(?=.)/gu;

/** Whether the pane's terminal is in canonical mode, as it is under a shell's `read`. */
export async function readsLines(host: Host, pane: Pane): Promise<boolean> {
  const result = await host.run({ argv: ['sh', '-c', 'stty -a < "$1"', 'sh', pane.tty], timeoutMs: 5000 });
  return result.outcome === 'exited' && /(^|\s)icanon\b/.test(result.stdout);
}

/** Our header no longer shields the lines behind it, so none of them may look like a command. */
export function forLineMode(text: string): string {
  const lines = text
    .split('\n')
    .map((line) => (Buffer.byteLength(line) > 4000 ? line.replace(LONG_LINE, '$1\n') : line));
  return lines.join('\n').replace(/^([^\S\n]*)([!/])/gm, '$1\\$2');
}
