import { createHash } from 'node:crypto';
import type { Store } from './store.ts';

/** Only the hash is stored, so a Redis backup holds no usable token. */
export function hashToken(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

export function itemIdOfToken({ tokens }: Store, token: string): Promise<string | undefined> {
  return tokens.get(hashToken(token));
}
