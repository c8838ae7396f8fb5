import { shellWord } from '../text/shell-word.ts';
import type { Terminal } from './notice.ts';
import { socketFlags } from './tmux-socket.ts';

export function attachCommand({ tmuxName, socket }: Terminal): string {
  return ['tmux', ...socketFlags(socket).map(shellWord), 'attach', '-t', tmuxName].join(' ');
}
