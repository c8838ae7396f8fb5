import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isSameSecret } from './is-same-secret.ts';

const LIFETIME_SECONDS = 30 * 24 * 60 * 60;

/** Cookies ignore ports, so without this two installations on one host would sign each other out. */
function cookieName({ host = '' }: IncomingHttpHeaders): string {
  return `the-loop-${/:(\d+)$/.exec(host)?.[1] ?? 'session'}`;
}

/** Signed with the admin token: it survives a restart, needs no Redis, and ends when the token is rotated. */
function signed(expiresAt: number, adminToken: string): string {
  return `${expiresAt}.${createHmac('sha256', adminToken).update(`browser until ${expiresAt}`).digest('base64url')}`;
}

function cookie(headers: IncomingHttpHeaders, value: string, maxAge: number): string {
  const secure = headers.origin?.startsWith('https:') ? '; Secure' : '';
  return `${cookieName(headers)}=${value}; Max-Age=${maxAge}; Path=/; HttpOnly; SameSite=Lax${secure}`;
}

export function signInCookie(headers: IncomingHttpHeaders, adminToken: string, now: number): string {
  return cookie(headers, signed(now + LIFETIME_SECONDS * 1000, adminToken), LIFETIME_SECONDS);
}

export function signOutCookie(headers: IncomingHttpHeaders): string {
  return cookie(headers, '', 0);
}

export function isSignedIn(headers: IncomingHttpHeaders, adminToken: string, now: number): boolean {
  const value = new RegExp(`(?:^|; *)${cookieName(headers)}=([^;]*)`).exec(headers.cookie ?? '')?.[1] ?? '';
  const expiresAt = Number.parseInt(value, 10);
  return expiresAt > now && isSameSecret(value, signed(expiresAt, adminToken));
}
