import { shellWord } from '../text/shell-word.ts';
import type { Terminal } from './notice.ts';

export function attachCommand({ tmuxName, socket }: Terminal): string {
  if (!socket) return `tmux attach -t ${tmuxName}`;
  return `tmux ${socket.includes('/') ? '-S' : '-L'} ${shellWord(socket)} attach -t ${tmuxName}`;
}
