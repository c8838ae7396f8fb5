import { CODE_HOST_FAULTS } from './code-host.ts';
import { ERRAND_FAULTS } from './errands.ts';
import type { Fault } from './fault.ts';
import { loseRunner } from './lost-runner.ts';
import { PROCESS_FAULTS } from './processes.ts';
import { STORAGE_FAULTS } from './storage.ts';
import { upgrade } from './upgrade.ts';

export const UPGRADE = 'upgrade, with kills in the migration';

export const FAULTS: Record<string, Fault> = {
  ...{ ...PROCESS_FAULTS, ...ERRAND_FAULTS, ...CODE_HOST_FAULTS, ...STORAGE_FAULTS },
  'lose a runner': loseRunner,
  [UPGRADE]: upgrade,
};
