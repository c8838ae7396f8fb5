import type { FastifyRequest } from 'fastify';
import { ApiError } from '../../api-error.ts';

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
