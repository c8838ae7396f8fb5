import { BlockList, isIP } from 'node:net';
import { z } from 'zod';
import { ADMIN_DEFAULTS } from '../admin-defaults.ts';
import { hostName, port, whenValid } from '../field-types.ts';

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family === 0 ? host.toLowerCase() === 'localhost' : loopback.check(host, family === 6 ? 'ipv6' : 'ipv4');
}

export const serviceSchema = z
  .strictObject({
    enabled: z.boolean().default(true).describe('Serve the admin API.'),
    host: hostName.default(ADMIN_DEFAULTS.host).describe('Address to listen on.'),
    port: port.default(ADMIN_DEFAULTS.port).describe('Port to listen on.'),
    exposed: z.boolean().default(false).describe('Must be true for a `host` that is not loopback.'),
  })
  .refine(({ host, exposed }) => exposed || isLoopback(host), {
    path: ['host'],
    error: 'is not loopback, so other machines could reach the admin API. Set service.exposed: true to allow that.',
    when: whenValid('host', 'exposed'),
  });
