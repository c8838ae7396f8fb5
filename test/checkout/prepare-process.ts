// Prepares checkouts in a process of its own, which a test can kill or run beside another.
import { localHost } from '../../libs/machine/local-host.ts';
import { createCheckouts } from '../../services/tmux-runner/checkout/checkouts.ts';

const { settings, requests } = JSON.parse(process.argv[2]);
const host = localHost(process.env);
const checkouts = createCheckouts({ host, settings, token: async () => undefined, tokenHost: 'forge.invalid' });
const results = await Promise.all(requests.map((request) => checkouts.prepare(request)));
console.log(JSON.stringify(results.map((result) => result.error ?? result.outcome)));
