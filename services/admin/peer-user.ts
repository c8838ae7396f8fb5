import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';

const ESTABLISHED = '01';

const known = new WeakMap<Socket, Promise<string>>();

/** The Unix user at the other end of a connection. Empty unless Linux has both ends, which a container never does. */
export function peerUser(socket: Socket): Promise<string> {
  const user = known.get(socket) ?? lookUp(socket);
  known.set(socket, user);
  return user;
}

async function lookUp({ localPort = 0, remotePort = 0 }: Socket): Promise<string> {
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'utf8').catch(() => '')),
  );
  const hex = (port: number): string => port.toString(16).toUpperCase().padStart(4, '0');
  // Its own address, ours, its state, three columns of counters, and its owner. A closed socket is listed as root's.
  const row = new RegExp(`\\w+:${hex(remotePort)} \\w+:${hex(localPort)} (\\w+) \\S+ \\S+ \\S+ +(\\d+) `, 'g');
  const owners = [...tables.join('').matchAll(row)].map(([, state, uid]) => (state === ESTABLISHED ? uid : 'closed'));
  return [...new Set(owners)].join();
}
