import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { compareApprovals } from './approval.ts';
import { timeCommands } from './commands.ts';
import { serveCompany } from './company.ts';
import { compareConfinement } from './confinement.ts';
import { compareConsoleSizes } from './console.ts';
import { measureDelivery, measureGrowth, measureLargerBursts } from './delivery.ts';
import { measureIdle } from './idle.ts';
import { compareNeighbours } from './neighbours.ts';
import { findByPolling } from './polling.ts';
import { compareStarts } from './start.ts';
import { compareWakes } from './wake.ts';

// `make bench`, or with names of parts: `make bench ARGS='delivery idle'`.

const PARTS = {
  start: compareStarts,
  wake: compareWakes,
  allow: compareApprovals,
  polling: findByPolling,
  delivery: measureDelivery,
  neighbours: compareNeighbours,
  sandbox: compareConfinement,
  commands: timeCommands,
  idle: measureIdle,
  console: compareConsoleSizes,
  bursts: measureLargerBursts,
  growth: measureGrowth,
  company: serveCompany,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`there is no part "${unknown}", only ${Object.keys(PARTS).join(', ')}`);

const tmux = execFileSync('tmux', ['-V']).toString().trim();
console.log(`Node ${process.version}, ${tmux}, ${cpus().length} × ${cpus()[0].model}\n`);
console.log('| Measure | Measured | Goal | |\n| --- | --- | --- | --- |');
for (const name of names) await PARTS[name]();
