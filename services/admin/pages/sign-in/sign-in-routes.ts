import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { ensureAdminToken } from '../../../../libs/runtime/admin-token.ts';
import type { ServiceContext } from '../../../../libs/runtime/service.ts';
import { isSameSecret } from './is-same-secret.ts';
import { refuseCrossSite } from './refuse-cross-site.ts';
import { signInCookie, signOutCookie } from './session-cookie.ts';
import { sendSignInForm } from './sign-in-form.ts';

const formSchema = z.object({
  token: z.string().trim().catch(''),
  /** A path of ours: browsers read `//host` and `/\host` as another site. */
  next: z
    .string()
    .regex(/^\/(?![/\\])[!-~]*$/)
    .catch('/'),
});

export function signInRoutes(app: FastifyInstance, { config, env, log }: ServiceContext): void {
  app.addContentTypeParser('application/x-www-form-urlencoded', { parseAs: 'string' }, (_request, body, done) =>
    done(null, Object.fromEntries(new URLSearchParams(String(body)))),
  );
  const open = { config: { openTo: 'everyone' }, bodyLimit: 16_384 } as const;

  app.get('/sign-in', (_request, reply) => reply.redirect('/', 303));

  app.post('/sign-in', open, (request, reply) => {
    refuseCrossSite(request);
    const { token, next } = formSchema.catch({ token: '', next: '/' }).parse(request.body);
    const adminToken = ensureAdminToken(config(), env);
    if (isSameSecret(token, adminToken))
      return reply.header('set-cookie', signInCookie(request.headers, adminToken, Date.now())).redirect(next, 303);
    log.warn({ from: request.ip }, 'a sign-in gave the wrong token');
    return sendSignInForm(reply, next, 'That is not the admin token. It may have been rotated.');
  });

  app.post('/sign-out', open, (request, reply) => {
    refuseCrossSite(request);
    return reply.header('set-cookie', signOutCookie(request.headers)).redirect('/', 303);
  });
}
