import { type ClientOptions, ControlClient, type TmuxResult } from './control-client.ts';

export interface Tmux {
  /** Only a spawn passes `startServer`: a look at a server that is not there must not create one. */
  run(commands: string, options?: { startServer?: boolean }): Promise<TmuxResult>;
  close(): void;
}

/** Keeps one control client attached, and attaches again when it has gone. */
export function connectTmux(options: ClientOptions & { mayStartServer: boolean }): Tmux {
  let client: ControlClient | undefined;
  return {
    async run(commands, { startServer = false } = {}): Promise<TmuxResult> {
      const mayStart = startServer && options.mayStartServer;
      for (;;) {
        const isOurs = !client || client.isOver;
        const current = client && !isOurs ? client : new ControlClient(options, mayStart, client);
        client = current;
        const attached = await current.attached;
        // `refused` here is an error in the user's tmux.conf, which does not stop the client.
        if (attached.outcome === 'ok' || attached.outcome === 'refused') return current.run(commands);
        if (isOurs || !mayStart || attached.outcome !== 'no-server') return attached;
      }
    },
    close: () => client?.close(),
  };
}
