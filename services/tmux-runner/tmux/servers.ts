import type { Config } from '../../../libs/config/schema.ts';
import type { Tmux } from './tmux.ts';
import { Watcher } from './watcher.ts';

export interface Server {
  tmux: Tmux;
  watcher: Watcher;
}

interface Connector {
  /** Where new sessions are made, and our connection to it. */
  socket: string;
  tmux: Tmux;
  connectTo(socket: string): Tmux;
}

/** Longer than the watcher's interval, so it passes only once no agent is left there. */
const LINGER_MS = 5000;

/** The agents' tmux server, and any other on which one was started earlier: a running agent cannot change servers. */
export class Servers {
  readonly #known = new Map<string, Server>();

  constructor(
    private readonly connector: Connector,
    private readonly config: () => Config,
    private readonly wake: (itemId: string) => void,
  ) {}

  at(socket: string): Server {
    const { connector } = this;
    let server = this.#known.get(socket);
    if (!server) {
      const tmux = socket === connector.socket ? connector.tmux : leavingWhenIdle(connector.connectTo(socket));
      server = { tmux, watcher: new Watcher(tmux, this.config, this.wake) };
      this.#known.set(socket, server);
    }
    return server;
  }

  forget(itemId: string): void {
    for (const { watcher } of this.#known.values()) watcher.forget(itemId);
  }

  close(): void {
    for (const { tmux, watcher } of this.#known.values()) {
      watcher.stop();
      tmux.close();
    }
  }
}

/** That server may hold the operator's own work, so our client does not stay on it. */
function leavingWhenIdle(tmux: Tmux): Tmux {
  let running = 0;
  let timer: NodeJS.Timeout | undefined;
  return {
    close: tmux.close,
    run(commands) {
      clearTimeout(timer);
      running++;
      return tmux.run(commands).finally(() => {
        if (--running === 0) timer = setTimeout(tmux.close, LINGER_MS).unref();
      });
    },
  };
}
