import type { Logger } from 'pino';
import type { Config } from '../config/schema.ts';
import type { ServiceName } from '../domain/heartbeat.ts';
import type { Audit } from '../event-log/audit.ts';
import type { Lanes } from '../queue/lanes.ts';
import type { Store } from '../store/store.ts';

export interface ServiceContext {
  /** The config as it is now. Call it for each piece of work. */
  config(): Config;
  /** The same, but it waits for an edit that is being saved. For deciding whom to obey. */
  settledConfig(): Promise<Config>;
  /** Undefined when there is none, and the defaults hold. */
  configFile?: string;
  env: NodeJS.ProcessEnv;
  log: Logger;
  redisUrl: string;
  store: Store;
  lanes: Lanes;
  audit: Audit;
}

export interface RunningService {
  /** What stops it from doing its job, with the remedy. Redis is checked for every service. */
  problem?(): string | undefined | Promise<string | undefined>;
  /** Finishes the work in hand. */
  stop(): Promise<void>;
}

export interface Service {
  name: ServiceName;
  start(context: ServiceContext): Promise<RunningService>;
}
