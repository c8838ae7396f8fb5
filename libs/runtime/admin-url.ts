import type { AdminConfig } from '../config/peek-admin.ts';

/** Where a program on this host reaches the admin API. */
export function adminUrl({ service: { host, port } }: AdminConfig): string {
  if (host === '0.0.0.0' || host === '::') return `http://127.0.0.1:${port}`;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}
