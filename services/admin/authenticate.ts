import type { FastifyRequest } from 'fastify';
import { ensureAdminToken } from '../../libs/runtime/admin-token.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { itemIdOfToken } from '../../libs/store/session-tokens.ts';
import { ApiError } from './api-error.ts';
import { isSameSecret } from './pages/sign-in/is-same-secret.ts';
import { refuseCrossSite } from './pages/sign-in/refuse-cross-site.ts';
import { isSignedIn } from './pages/sign-in/session-cookie.ts';

export type Caller = { role: 'operator' } | { role: 'agent'; itemId: string };

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Who may call a route besides the operator. Unset: nobody. */
    openTo?: 'everyone' | 'agents';
  }
  interface FastifyRequest {
    caller: Caller;
  }
}

export async function authenticate(context: ServiceContext, request: FastifyRequest): Promise<void> {
  const { openTo } = request.routeOptions.config;
  if (openTo === 'everyone') return;
  const token = /^Bearer +(\S.*)$/i.exec(request.headers.authorization ?? '')?.[1];
  const adminToken = ensureAdminToken(context.config(), context.env);
  if (!token) {
    if (!isSignedIn(request.headers, adminToken, Date.now()))
      throw new ApiError(401, 'send the admin token as "Authorization: Bearer <token>"');
    refuseCrossSite(request);
  }
  if (!token || isSameSecret(token, adminToken)) {
    request.caller = { role: 'operator' };
    return;
  }
  const itemId = await itemIdOfToken(context.store, token);
  if (!itemId) throw new ApiError(401, 'the token is wrong, or its session has ended');
  if (openTo !== 'agents') throw new ApiError(403, "a session's token is good only for the agent's own verbs");
  request.caller = { role: 'agent', itemId };
}
