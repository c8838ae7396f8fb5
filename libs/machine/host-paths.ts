import { join } from 'node:path';

export interface HostPaths {
  /** What the host and a runner in a container hand to each other. */
  folder: string;
  /** A copy of the host's tmux, since a client must match its server's version. */
  tmuxClient: string;
  /** Starts the host's tmux server, and renews that copy. */
  startTmux: string;
}

export function hostPaths(stateRoot: string): HostPaths {
  const folder = join(stateRoot, 'host');
  return { folder, tmuxClient: join(folder, 'tmux-client', 'run'), startTmux: join(stateRoot, 'start-tmux') };
}
