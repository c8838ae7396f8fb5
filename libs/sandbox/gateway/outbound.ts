import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { type IncomingMessage, type OutgoingHttpHeaders, request, type ServerResponse } from 'node:http';
import { BlockList, connect, isIP, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import { type Address, addressOf, formatAddress, isLoopback, parseAddress } from './address.ts';
import { connectTo, type Proxies } from './policy.ts';

const CONNECT_TIMEOUT_MS = 30_000;
/** Behind a proxy there may be no name service at all. */
const PROXIED_LOOKUP_MS = 1000;

/** A place to connect to. With `found`, at just those addresses: a second look-up could give others. */
export interface Target extends Address {
  proxy?: URL;
  found?: LookupAddress[];
}

export function targetOf(address: Address, scheme: 'http' | 'https', proxies: Proxies): Target {
  const written = proxies[scheme];
  if (!written || isLoopback(address.host) || proxies.except.split(/[\s,]+/).some((rule) => excepts(rule, address)))
    return address;
  const url = written.includes('://') ? written : `http://${written}`;
  if (!/^https?:/i.test(url) || !URL.canParse(url)) throw new Error("the machine's proxy is not an http or https URL");
  return { ...address, proxy: new URL(url) };
}

/** One rule of NO_PROXY: `*`, a network, or a name with all below it. */
function excepts(rule: string, { host, port }: Address): boolean {
  const [network = '', bits] = rule.split('/');
  if (isIP(network)) {
    const list = new BlockList();
    list.addSubnet(network, Number(bits ?? (isIP(network) === 4 ? 32 : 128)), familyOf(network));
    return isIP(host) !== 0 && list.check(host, familyOf(host));
  }
  const named = parseAddress(rule.replace(/^\*?\./, ''));
  return rule === '*' || (!!named && `.${host}`.endsWith(`.${named.host}`) && (named.port ?? port) === port);
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6';
}

/** Undefined if the name leads to this machine, or to its link, where a cloud hands out the machine's credentials. */
export async function elsewhere(target: Target): Promise<Target | undefined> {
  const looking = lookup(target.host, { all: true });
  const found = await (target.proxy
    ? Promise.race([looking.catch(() => []), setTimeout(PROXIED_LOOKUP_MS, [])])
    : looking);
  const own = new BlockList();
  for (const network of ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '::/127', 'fe80::/10', 'fd00:ec2::/32']) {
    const [address = '', bits] = network.split('/');
    own.addSubnet(address, Number(bits), familyOf(address));
  }
  for (const { address } of Object.values(networkInterfaces()).flatMap((each) => each ?? []))
    own.addAddress(address, familyOf(address));
  return found.some(({ address }) => own.check(address, familyOf(address))) ? undefined : { ...target, found };
}

async function opened(socket: Socket, event: string): Promise<Socket> {
  await once(socket, event, { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) }).catch((error: Error) => {
    socket.destroy();
    throw error.name === 'AbortError' ? new Error('it did not answer') : error;
  });
  // Whoever uses it sees it close.
  return socket.on('error', () => {});
}

function dial({ host, port, found }: Target): Promise<Socket> {
  const options = { host, port, noDelay: true, keepAlive: true, allowHalfOpen: true, autoSelectFamily: true };
  return opened(
    connect({ ...options, lookup: found && ((_name, _options, answer) => answer(null, found)) }),
    'connect',
  );
}

function secure(socket: Socket, host: string): Promise<Socket> {
  return opened(connectTls({ socket, host, servername: isIP(host) ? undefined : host }), 'secureConnect');
}

async function dialProxy(proxy: URL): Promise<Socket> {
  const socket = await dial(addressOf(proxy));
  return proxy.protocol === 'https:' ? secure(socket, addressOf(proxy).host) : socket;
}

export function basicLogin(header: string, { username, password }: URL): OutgoingHttpHeaders {
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  return username || password ? { [header]: `Basic ${login}` } : {};
}

/** A plain connection to the target, through its proxy if it has one. */
export async function tunnel(target: Target): Promise<Socket> {
  if (!target.proxy) return dial(target);
  const socket = await dialProxy(target.proxy);
  const path = formatAddress(target);
  const headers = { host: path, ...basicLogin('proxy-authorization', target.proxy) };
  const asking = request({ createConnection: () => socket, method: 'CONNECT', path, headers }).end();
  try {
    const [{ statusCode }, , head] = await once(asking, 'connect', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
    if (statusCode !== 200) throw new Error(`the machine's proxy answered ${statusCode}`);
    socket.unshift(head);
    return socket;
  } catch (error) {
    asking.on('error', () => {});
    socket.destroy();
    throw error;
  }
}

export interface Onward {
  socket: Socket;
  path: string;
  headers: OutgoingHttpHeaders;
}

export async function towards(url: URL, target: Target): Promise<Onward> {
  const onward = { path: url.pathname + url.search, headers: { host: url.host } };
  if (url.protocol === 'https:') return { ...onward, socket: await secure(await tunnel(target), target.host) };
  if (!target.proxy) return { ...onward, socket: await dial(target) };
  const headers = { ...onward.headers, ...basicLogin('proxy-authorization', target.proxy) };
  return { socket: await dialProxy(target.proxy), path: url.origin + onward.path, headers };
}

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect)$/;

function endToEnd(headers: OutgoingHttpHeaders): OutgoingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** Streams a request on and its answer back. Rejects if no answer begins. */
export async function forward(from: IncomingMessage, back: ServerResponse, onward: Onward): Promise<void> {
  const { socket, path } = onward;
  try {
    const headers = { ...endToEnd(from.headers), ...onward.headers };
    const sending = request({ createConnection: () => socket, method: from.method, path, headers });
    if (from.socket.destroyed) sending.destroy();
    back.once('close', () => sending.destroy());
    from.pipe(sending.on('error', () => {}));
    const [answer] = (await once(sending, 'response')) as [IncomingMessage];
    // Node frames the answer anew, as its reader's version of HTTP allows.
    const { 'transfer-encoding': _, ...answered } = endToEnd(answer.headers);
    // No connection is left waiting, so a gateway that is replaced soon has none.
    back.writeHead(answer.statusCode ?? 502, { ...answered, connection: 'close' }).flushHeaders();
    pipeline(answer, back, () => from.resume());
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** One short exchange between a runner and the gateway. */
export async function call(socketPath: string, path: string, body?: unknown): Promise<void> {
  const socket = await connectTo(socketPath);
  const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
  const asking = request({ createConnection: () => socket, method: 'POST', path, signal }).end(JSON.stringify(body));
  const [answer] = (await once(
    asking.on('error', () => {}),
    'response',
  )) as [IncomingMessage];
  const said = await text(answer);
  if (answer.statusCode !== 200) throw new Error(said);
}
