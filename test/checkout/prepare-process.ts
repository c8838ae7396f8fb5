// Prepares checkouts in a process of its own, which a test can kill or run beside another.
import { register } from 'node:module';
import { localMachine } from '../../libs/machine/machine.ts';

// The build and vitest import `?raw` files as text, and plain Node has to be taught to.
const RAW_TEXT = `import { readFileSync } from 'node:fs';
export const load = (url, context, next) => url.endsWith('?raw')
  ? { format: 'module', shortCircuit: true, source: 'export default ' + JSON.stringify(readFileSync(new URL(url), 'utf8')) }
  : next(url, context);`;
register(`data:text/javascript,${encodeURIComponent(RAW_TEXT)}`);
const { createCheckouts } = await import('../../services/tmux-runner/checkout/checkouts.ts');

const { settings, requests } = JSON.parse(process.argv[2]);
const machine = localMachine(process.env);
const checkouts = createCheckouts(machine, settings, () => ({
  token: async () => undefined,
  tokenHost: 'forge.invalid',
}));
const confinement = { isEnabled: false, machineIn: () => machine };
const results = await Promise.all(requests.map((request) => checkouts.prepare({ request, confinement })));
console.log(JSON.stringify(results.map((result) => result.error ?? result.outcome)));
