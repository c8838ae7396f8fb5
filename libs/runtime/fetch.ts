import { readFileSync } from 'node:fs';
import { type Dispatcher, EnvHttpProxyAgent, fetch, type RequestInit, type Response } from 'undici';

export interface OutsideRequest extends RequestInit {
  /** The only CAs to trust, as a PEM file. */
  caFile?: string;
}

const dispatchers = new Map<string | undefined, Dispatcher>();

/** For every request to another host. Node's own `fetch` takes no notice of `HTTPS_PROXY` and its kin. */
export async function fetchOutside(url: string | URL, { caFile, ...init }: OutsideRequest): Promise<Response> {
  const dispatcher = dispatchers.get(caFile) ?? newDispatcher(caFile ? { ca: readFileSync(caFile) } : undefined);
  dispatchers.set(caFile, dispatcher);
  return fetch(url, { ...init, dispatcher });
}

function newDispatcher(tls: { ca: Buffer } | undefined): Dispatcher {
  return new EnvHttpProxyAgent({
    connect: tls,
    requestTls: tls,
    httpProxy: proxyIn('http_proxy', 'all_proxy'),
    httpsProxy: proxyIn('https_proxy', 'all_proxy'),
    noProxy: variable('no_proxy'),
    // Many proxies allow CONNECT to port 443 alone.
    proxyTunnel: false,
  });
}

/** An empty variable is an unset one, which is how compose hands those on. */
function variable(name: string): string {
  return process.env[name]?.trim() || process.env[name.toUpperCase()]?.trim() || '';
}

/** As curl and git read it, so `proxy:3128` will do. */
function proxyIn(...names: string[]): string {
  const name = names.find(variable);
  if (!name) return '';
  const url = variable(name).includes('://')
    ? variable(name).replace(/^socks5h/i, 'socks5')
    : `http://${variable(name)}`;
  // The value may hold a password.
  if (!URL.canParse(url) || !/^(https?|socks5):/i.test(url))
    throw new Error(`${name.toUpperCase()} is not the address of a proxy; write it as http://host:port`);
  return url;
}
