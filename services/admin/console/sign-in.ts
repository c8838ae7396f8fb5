import { createHash } from 'node:crypto';
import forms from '@fastify/formbody';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { z } from 'zod';
import { ensureAdminToken } from '../../../libs/runtime/admin-token.ts';
import { isSameSecret } from '../../../libs/runtime/handshake.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { refuseCrossSite, setSignIn, signInKey, signInValue } from '../authenticate.ts';
import baseStyle from './browser/base.css?raw';
import formStyle from './sign-in.css?raw';
import form from './sign-in.html?raw';

const formSchema = z.object({
  token: z.string().trim().catch(''),
  /** A path of ours: browsers read `//host` and `/\host` as another site. */
  next: z
    .string()
    .regex(/^\/(?![/\\])[!-~]*$/)
    .catch('/'),
});

export async function signInRoutes(app: FastifyInstance, { config, env, log }: ServiceContext): Promise<void> {
  await app.register(forms);
  const open = { config: { openTo: 'everyone' }, bodyLimit: 16_384 } as const;

  app.get('/sign-in', (_request, reply) => reply.redirect('/', 303));

  app.post('/sign-in', open, async (request, reply) => {
    refuseCrossSite(request);
    const { token, next } = formSchema.catch({ token: '', next: '/' }).parse(request.body);
    const adminToken = ensureAdminToken(config(), env);
    if (isSameSecret(token, adminToken))
      return setSignIn(reply, signInValue(await signInKey(request, adminToken))).redirect(next, 303);
    log.warn({ from: request.ip }, 'a sign-in gave the wrong token');
    return sendSignInForm(reply, next, 'That is not the admin token. It may have been rotated.');
  });

  app.post('/sign-out', open, (request, reply) => {
    refuseCrossSite(request);
    return setSignIn(reply).redirect('/', 303);
  });
}

// Inline, because no file is served before sign-in.
const STYLE = baseStyle + formStyle;
const HEADERS = pageHeaders(`style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`);

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function sendSignInForm(reply: FastifyReply, next: string, problem: string = ''): FastifyReply {
  const page = form
    .replace('</head>', () => `<style>${STYLE}</style></head>`)
    .replace('%PROBLEM%', () => escapeHtml(problem))
    .replace('%NEXT%', () => escapeHtml(next));
  return reply.code(401).headers(HEADERS).type('text/html; charset=utf-8').send(page);
}

/** Headers under which a page can load only what `allowed` names, and cannot be framed. */
export function pageHeaders(...allowed: string[]): Record<string, string> {
  const policy = [
    "default-src 'none'",
    "img-src 'self' data:",
    "base-uri 'self'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ];
  return {
    'content-security-policy': [...policy, ...allowed].join('; '),
    'x-content-type-options': 'nosniff',
    // With no-referrer, a form would send "Origin: null" and be refused as cross-site.
    'referrer-policy': 'same-origin',
    'cache-control': 'no-store',
  };
}
