import { totalmem } from 'node:os';
import type { Config } from '../config/schema.ts';

/** An idle agent holds 140-260 MiB; the rest is for the builds and tests that it runs. */
const BYTES_PER_SESSION = 384 * 1024 ** 2;

export function sessionCap({ routing }: Config): number {
  return routing.maxLiveSessions ?? Math.max(Math.floor(totalmem() / BYTES_PER_SESSION), 1);
}
