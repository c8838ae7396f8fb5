import { createHash } from 'node:crypto';
import type { FastifyReply } from 'fastify';
import baseStyle from '../browser/base.css?raw';
import { pageHeaders } from '../page-headers.ts';
import formStyle from './sign-in.css?raw';
import form from './sign-in.html?raw';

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
