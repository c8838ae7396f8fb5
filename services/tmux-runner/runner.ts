import type { DriverFor } from '../../libs/agents/drivers.ts';
import type { Driver } from '../../libs/agents/types.ts';
import type { Settings } from '../../libs/config/settings.ts';
import type { Message } from '../../libs/domain/message.ts';
import type { WantedSession, WorkItemRecord } from '../../libs/domain/record.ts';
import type { SessionState } from '../../libs/domain/session-state.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import type { Checkouts } from './checkout/checkouts.ts';
import type { Gateway } from './gateway/gateway.ts';
import type { MachineAccess } from './machine/access.ts';
import type { Server, Servers } from './tmux/servers.ts';

/** In a pass, `tmux` and `watcher` are those of the session's server. */
export interface Runner extends Connected, MachineAccess, Server {
  name: string;
  checkouts: Checkouts;
  servers: Servers;
  driverFor: DriverFor;
  gateway: Gateway;
}

/** One reading of one session from Redis, and the steps that follow from it. */
export interface Pass {
  runner: Runner;
  itemId: string;
  record: WorkItemRecord;
  wanted: WantedSession;
  settings: Settings;
  /** Undefined when the config has no harness of the session's name any more. */
  driver: Driver | undefined;
  state: SessionState;
  /** The head of the outbox. */
  waiting: readonly Message[];
  /** Files to remove once the pass has stored what they said. */
  tidyUps: (() => Promise<unknown>)[];
}

/** For the actions that only a session with a driver is given. */
export function driverOf({ driver, state }: Pass): Driver {
  if (!driver) throw new Error(`routing.harnesses has no "${state.harness}" any more`);
  return driver;
}
