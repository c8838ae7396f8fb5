import { isIP } from 'node:net';
import { z } from 'zod';

/** `host` is in lower case, and an IPv6 address has no brackets. */
export interface Address {
  host: string;
  port: number;
}

const WEB_PORTS = [80, 443];
const NAME = /^(?=.{1,253}$)[a-z\d_-]+(\.[a-z\d_-]+)*$/;

/** Reads `host` or `host:port`. What it lets through is safe to show. */
export function parseAddress(text: string): { host: string; port?: number } | undefined {
  const [, written = '', digits] = /^(\[[\da-f:.]+\]|[^\s:/@?#\\]+)(?::(\d{1,5}))?$/i.exec(text) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  if (!URL.canParse(`http://${written}`) || port === 0 || (port ?? 0) > 65_535) return undefined;
  // A URL gives every spelling of an address, such as 0x7f.1, its usual one.
  const { host } = addressOf(new URL(`http://${written}`));
  return isIP(host) || NAME.test(host) ? { host, port } : undefined;
}

export function addressOf({ hostname, port, protocol }: URL): Address {
  return { host: hostname.replace(/^\[|\]$|\.$/g, ''), port: Number(port) || (protocol === 'http:' ? 80 : 443) };
}

export function formatAddress({ host, port }: { host: string; port?: number }): string {
  return `${host.includes(':') ? `[${host}]` : host}${port === undefined ? '' : `:${port}`}`;
}

/** These three names are one place to a person. */
export function isLocalhost(host: string): boolean {
  return host === 'localhost' || host === '127.0.0.1' || host === '::1';
}

export function isLoopback(host: string): boolean {
  return isLocalhost(host) || (isIP(host) === 4 && host.startsWith('127.'));
}

/** The shortest entry of `allowHosts` that allows it. */
export function entryFor(address: Address): string {
  const needsPort = !WEB_PORTS.includes(address.port) || isLoopback(address.host);
  return needsPort ? formatAddress(address) : formatAddress({ host: address.host });
}

/** `isExact`: the entry has its very name and port, so it may lead to this machine. */
export function findAllowed(entries: readonly string[], wanted: Address): (Address & { isExact: boolean }) | undefined {
  const matches = entries.flatMap((entry) => {
    const isWildcard = entry.startsWith('*.');
    const { host = '', port } = parseAddress(isWildcard ? entry.slice(2) : entry) ?? {};
    if (port === undefined ? !WEB_PORTS.includes(wanted.port) : port !== wanted.port) return [];
    if (isWildcard) return wanted.host.endsWith(`.${host}`) ? [{ ...wanted, isExact: false }] : [];
    const isSame = host === wanted.host || (isLocalhost(host) && isLocalhost(wanted.host));
    return isSame ? [{ host, port: wanted.port, isExact: port !== undefined }] : [];
  });
  return matches.find(({ isExact }) => isExact) ?? matches[0];
}

/** An entry of `allowHosts`, as a person may write it, in its one spelling. */
export const allowedHostSchema = z.string().transform((written, context) => {
  const read = readEntry(written.trim());
  if (typeof read === 'string') return read;
  context.addIssue({ code: 'custom', message: read.problem });
  return z.NEVER;
});

function readEntry(text: string): string | { problem: string } {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return readEntry(entryFor(addressOf(new URL(text))));
  const [, wildcard = '', rest = ''] = /^(?:[a-z][a-z\d+]*:\/\/)?(\*?\.)?(.*?)\/?$/is.exec(text) ?? [];
  const address = parseAddress(rest);
  if (!address || (address.port === undefined && text.includes('://')))
    return { problem: 'must be host, host:port or *.domain, one to an entry.' };
  if (address.port === undefined && isLoopback(address.host))
    return { problem: `needs a port, such as ${formatAddress({ ...address, port: 5432 })}; the others stay closed.` };
  return `${wildcard && '*.'}${formatAddress(address)}`;
}
