import type { ServiceContext } from '../../libs/runtime/service.ts';
import type { Checkouts } from './checkout/checkouts.ts';
import type { Machine } from './host/machine.ts';
import type { Watcher } from './watcher.ts';

/** What the steps work with. */
export interface Runner extends ServiceContext, Machine {
  name: string;
  /** Undefined when checkouts are off. */
  checkouts: Checkouts | undefined;
  watcher: Watcher;
}
