import { createHash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { keys } from './keys.ts';

/** Only the hash is stored, so a Redis backup holds no usable token. */
export function hashToken(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

export async function itemIdOfToken(redis: Redis, token: string): Promise<string | undefined> {
  return (await redis.hget(keys.tokens, hashToken(token))) ?? undefined;
}
