import { once } from 'node:events';
import { connect } from 'node:net';
import { serveHost } from '../../../../libs/machine/host-link.ts';
import { localHost } from '../../../../libs/machine/local-host.ts';

/** Runs commands for the runner that listens on `socketPath`, until it hangs up. */
export async function serveCommands(socketPath: string, withheld: readonly string[]): Promise<void> {
  const environment = Object.fromEntries(Object.entries(process.env).filter(([name]) => !withheld.includes(name)));
  const socket = connect(socketPath);
  await once(socket, 'connect');
  serveHost(socket, localHost(environment));
}
