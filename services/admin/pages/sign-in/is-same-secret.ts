import { timingSafeEqual } from 'node:crypto';
import { hashToken } from '../../../../libs/store/session-tokens.ts';

/** Takes the same time wherever the two differ. */
export function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(hashToken(given)), Buffer.from(hashToken(expected)));
}
