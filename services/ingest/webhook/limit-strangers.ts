import type { Server, Socket } from 'node:net';

const MOST_STRANGERS = 512;

/**
 * Bounds the connections that have not yet carried a signed body. The oldest makes room: refusing the newest would
 * let idle connections lock GitHub out. Returns the function that vouches for a connection.
 */
export function limitStrangers(server: Server): (socket: Socket) => void {
  const oldestFirst = new Set<Socket>();
  const forget = (socket: Socket): void => void oldestFirst.delete(socket);
  server.on('connection', (socket) => {
    oldestFirst.add(socket.once('close', () => forget(socket)));
    const [oldest] = oldestFirst;
    if (oldest && oldestFirst.size > MOST_STRANGERS) forget(oldest.destroy());
  });
  return forget;
}
