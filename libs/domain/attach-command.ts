import type { Terminal } from './notice.ts';

export function attachCommand({ tmuxName, socket }: Terminal): string {
  if (!socket) return `tmux attach -t ${tmuxName}`;
  const quoted = /^[\w./-]+$/.test(socket) ? socket : `'${socket.replaceAll("'", `'\\''`)}'`;
  return `tmux ${socket.includes('/') ? '-S' : '-L'} ${quoted} attach -t ${tmuxName}`;
}
