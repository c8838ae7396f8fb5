/** The flags that pick a tmux server: by path, by name, or none for the user's default one. */
export function socketFlags(socket: string | undefined): string[] {
  return socket ? [socket.includes('/') ? '-S' : '-L', socket] : [];
}
