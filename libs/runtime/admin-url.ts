import type { Installation } from './installation.ts';

/** Where a program on this machine reaches the admin API. */
export function adminUrl({ service: { host, port } }: Installation): string {
  if (host === '0.0.0.0' || host === '::') return `http://127.0.0.1:${port}`;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}
