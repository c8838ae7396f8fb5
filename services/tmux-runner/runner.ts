import type { Host } from '../../libs/host/host.ts';
import type { ServiceContext } from '../../libs/service/service.ts';
import type { AgentEnvironment } from './agent-environment.ts';
import type { Checkouts } from './checkout/checkouts.ts';
import type { Tmux } from './tmux/tmux.ts';
import type { Watcher } from './watcher.ts';

/** What the steps work with. */
export interface Runner extends ServiceContext {
  name: string;
  tmux: Tmux;
  /** False when the tmux server is someone else's to start, so that its absence is waited out. */
  mayStartServer: boolean;
  host: Host;
  /** Undefined when checkouts are off. */
  checkouts: Checkouts | undefined;
  environment: AgentEnvironment;
  watcher: Watcher;
}
