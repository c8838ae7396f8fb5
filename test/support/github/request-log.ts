import type { FastifyInstance, FastifyRequest } from 'fastify';
import { pathOf } from './routes/paging.ts';

export interface LoggedRequest {
  method: string;
  /** Without the query. */
  path: string;
  query: Record<string, string>;
  /** 0 until it is answered. */
  status: number;
}

/** A request is listed as it arrives, so a test can wait for one that hangs. */
export function installRequestLog(app: FastifyInstance): LoggedRequest[] {
  const requests: LoggedRequest[] = [];
  const entries = new WeakMap<FastifyRequest, LoggedRequest>();
  app.addHook('onRequest', async (request) => {
    const query = { ...(request.query as Record<string, string>) };
    const entry = { method: request.method, path: pathOf(request), query, status: 0 };
    requests.push(entry);
    entries.set(request, entry);
  });
  app.addHook('onSend', async (request, reply) => {
    const entry = entries.get(request);
    if (entry) entry.status = reply.statusCode;
  });
  return requests;
}
