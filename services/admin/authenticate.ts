import { createHmac } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { auditEvent } from '../../libs/event-log/audit-event.ts';
import { ensureAdminToken, metricsToken, rotateAdminToken } from '../../libs/runtime/admin-token.ts';
import { answerHandshake, HANDSHAKE_HEADER, hashToken, isSameSecret } from '../../libs/runtime/handshake.ts';
import { newSecret } from '../../libs/runtime/secret-file.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { itemIdOfToken } from '../../libs/store/sessions.ts';
import { type Api, ApiError } from './api.ts';
import { peerUser } from './peer-user.ts';

export type Caller = { role: 'operator' } | { role: 'agent'; itemId: string };

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Who may call a route besides the operator. Unset: nobody. */
    openTo?: 'everyone' | 'agents' | 'scrapers';
  }
  interface FastifyRequest {
    caller: Caller;
  }
}

export async function authenticate(context: ServiceContext, request: FastifyRequest): Promise<void> {
  const { openTo } = request.routeOptions.config;
  if (openTo === 'everyone') return;
  const token = /^Bearer +(\S.*)$/i.exec(request.headers.authorization ?? '')?.[1];
  const adminToken = ensureAdminToken(await context.settledConfig(), context.env);
  if (!token) {
    if (!isSignIn(request.cookies[cookieName(request)] ?? '', await signInKey(request, adminToken), Date.now()))
      throw new ApiError(401, 'send the admin token as "Authorization: Bearer <token>"');
    refuseCrossSite(request);
  }
  if (!token || isSameSecret(token, adminToken)) {
    request.caller = { role: 'operator' };
    return;
  }
  if (openTo === 'scrapers' && isSameSecret(token, metricsToken(adminToken))) return;
  const itemId = await itemIdOfToken(context.store, token);
  if (!itemId) throw new ApiError(401, 'the token is wrong, or its session has ended');
  if (openTo !== 'agents') throw new ApiError(403, "a session's token is good only for the agent's own verbs");
  request.caller = { role: 'agent', itemId };
}

/**
 * A browser sends its cookie whichever page asks, and SameSite counts every port of this host as our site.
 * So a change must prove that our own page asked for it. Another page may only link to ours.
 */
export function refuseCrossSite({ method, headers }: FastifyRequest): void {
  const site = headers['sec-fetch-site'];
  const isRead = method === 'GET' || method === 'HEAD';
  if (site === 'same-origin') return;
  if (isRead && (!site || site === 'none' || headers['sec-fetch-mode'] === 'navigate')) return;
  // Browsers leave out Sec-Fetch-Site over plain HTTP to another machine.
  if (!site && headers.origin?.replace(/^https?:\/\//, '') === (headers.host ?? null)) return;
  throw new ApiError(403, "the request did not come from the-loop's own page; scripts send the admin token instead");
}

const LIFETIME_SECONDS = 30 * 24 * 60 * 60;

/** Cookies ignore ports, so without this two installations on one machine would sign each other out. */
function cookieName({ headers }: FastifyRequest): string {
  return `the-loop-${/:(\d+)$/.exec(headers.host ?? '')?.[1] ?? 'session'}`;
}

const THIS_RUN = newSecret();

/**
 * A browser sends its cookie to every port of a host, and to whoever has taken ours while we are down. So a sign-in is
 * good only for the Unix user who made it, and ends with this process or a rotation of the token.
 */
export async function signInKey({ socket }: FastifyRequest, adminToken: string): Promise<string> {
  return `${THIS_RUN} ${await peerUser(socket)} ${adminToken}`;
}

export function signInValue(key: string, expiresAt: number = Date.now() + LIFETIME_SECONDS * 1000): string {
  return `${expiresAt}.${createHmac('sha256', key).update(`browser until ${expiresAt}`).digest('base64url')}`;
}

export function isSignIn(value: string, key: string, now: number): boolean {
  const expiresAt = Number.parseInt(value, 10);
  return expiresAt > now && isSameSecret(value, signInValue(key, expiresAt));
}

/** With no value, it signs the browser out. */
export function setSignIn(reply: FastifyReply, value: string = ''): FastifyReply {
  const { request } = reply;
  const secure = request.headers.origin?.startsWith('https:');
  const maxAge = value ? LIFETIME_SECONDS : 0;
  return reply.setCookie(cookieName(request), value, { maxAge, secure, path: '/', httpOnly: true, sameSite: 'lax' });
}

export function tokenRoutes(api: Api, { config, env, audit, store }: ServiceContext): void {
  api.get('/handshake', { config: { openTo: 'everyone' }, schema: { hide: true } }, async ({ headers }, reply) => {
    const challenge = headers[HANDSHAKE_HEADER];
    const proof =
      answerHandshake(challenge, [hashToken(ensureAdminToken(config(), env))]) ??
      (challenge && answerHandshake(challenge, await store.tokens.ids()));
    if (!proof) throw new ApiError(401, 'the token is wrong, or its session has ended');
    return reply.header(HANDSHAKE_HEADER, proof).send({});
  });
  api.post('/token/rotate', { schema: { response: { 200: z.object({ token: z.string() }) } } }, async (request) => {
    // Otherwise a stolen cookie could be traded for the token, and lock the operator out.
    if (!/^Bearer +\S/i.test(request.headers.authorization ?? ''))
      throw new ApiError(403, 'rotating needs the admin token itself: run `the-loop token rotate`');
    const rotation = rotateAdminToken(config(), env);
    if (rotation.outcome === 'from-environment') {
      throw new ApiError(
        409,
        'the admin token comes from THE_LOOP_ADMIN_TOKEN, so the-loop cannot rotate it. Change that variable and restart the-loop; that signs every browser out too.',
      );
    }
    // The caller must get the new token even if Redis is away.
    await audit.alone(auditEvent('token.rotated', {})).catch(() => {});
    return { token: rotation.token };
  });
}
