// Prepares checkouts in a process of its own, which a test can kill or run beside another.
import { localMachine } from '../../libs/machine/machine.ts';
import { createCheckouts } from '../../services/tmux-runner/checkout/checkouts.ts';

const { settings, requests } = JSON.parse(process.argv[2]);
const machine = localMachine(process.env);
const checkouts = createCheckouts(machine, settings, () => ({
  token: async () => undefined,
  tokenHost: 'forge.invalid',
}));
const confinement = { isEnabled: false, machineIn: () => machine };
const results = await Promise.all(requests.map((request) => checkouts.prepare({ request, confinement })));
console.log(JSON.stringify(results.map((result) => result.error ?? result.outcome)));
