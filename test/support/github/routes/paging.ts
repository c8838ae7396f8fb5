import type { FastifyReply, FastifyRequest } from 'fastify';
import { invalid } from './api-error.ts';

export function pathOf(request: FastifyRequest): string {
  return urlOf(request).pathname;
}

/** `since` goes by the last update, and includes its own second. */
export function updatedSince<T extends { updatedAt: string }>(items: T[], request: FastifyRequest): T[] {
  const since = urlOf(request).searchParams.get('since');
  if (since === null) return items;
  const from = Math.floor(Date.parse(since) / 1000) * 1000;
  if (Number.isNaN(from)) throw invalid('Search', 'since', 'since must be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ');
  return items.filter(({ updatedAt }) => Date.parse(updatedAt) >= from);
}

/** Links to further pages name a request's repository by its id. */
export const repositoryIds = new WeakMap<FastifyRequest, number>();

export type Listing<T> = { length: number; slice(start: number, end: number): T[] };

/** The page asked for, with its Link header set on the reply. */
export function page<T>(items: Listing<T>, request: FastifyRequest, reply: FastifyReply): T[] {
  const url = urlOf(request);
  url.pathname = url.pathname.replace(/^\/repos\/[^/]+\/[^/]+/, `/repositories/${repositoryIds.get(request)}`);
  const size = Math.min(positive(url.searchParams.get('per_page')) ?? 30, 100);
  const current = positive(url.searchParams.get('page')) ?? 1;
  const last = Math.max(1, Math.ceil(items.length / size));
  const relations = {
    ...(current > 1 && { prev: current - 1, first: 1 }),
    ...(current < last && { next: current + 1, last }),
  };
  const links = Object.entries(relations).map(([relation, number]) => {
    url.searchParams.set('page', String(number));
    return `<${url}>; rel="${relation}"`;
  });
  if (links.length > 0) reply.header('link', links.join(', '));
  return items.slice((current - 1) * size, current * size);
}

function urlOf(request: FastifyRequest): URL {
  return new URL(`http://${request.host}${request.url}`);
}

function positive(text: string | null): number | undefined {
  return text && /^[1-9]\d*$/.test(text) ? Number(text) : undefined;
}
