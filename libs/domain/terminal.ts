import { shellWord } from '../text/shell-word.ts';
import type { Terminal } from './notice.ts';

/** The flags that pick a tmux server: by path, by name, or none for the user's default one. */
export function socketFlags(socket: string | undefined): string[] {
  return socket ? [socket.includes('/') ? '-S' : '-L', socket] : [];
}

export function attachCommand({ tmuxName, socket }: Terminal): string {
  return ['tmux', ...socketFlags(socket).map(shellWord), 'attach', '-t', tmuxName].join(' ');
}
