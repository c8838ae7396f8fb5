import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:net';

// Both ranges lie below the ephemeral ports, so no outgoing connection can take one while its server is down.
const FIRST_PORT = 12_000;
const RANGE = 10_000;

/**
 * A loopback port that no other caller gets while this process lives. The claim is a listener on a
 * twin port: other processes can see it, and the kernel drops it however this one ends.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = FIRST_PORT + randomInt(RANGE);
    const claim = await listen(port + RANGE);
    if (!claim) continue;
    const probe = await listen(port);
    await new Promise((closed) => (probe ?? claim).close(closed));
    if (probe) {
      claim.unref();
      return port;
    }
  }
  throw new Error(`found no free port on 127.0.0.1 between ${FIRST_PORT} and ${FIRST_PORT + RANGE}`);
}

function listen(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}
