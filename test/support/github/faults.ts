import { STATUS_CODES } from 'node:http';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { errorJson } from './routes/api-error.ts';
import { pathOf } from './routes/paging.ts';

interface Match {
  method?: string;
  /** Tried on the path without its query. */
  path: RegExp;
  /** The request takes effect first, and only its answer is spoilt. */
  afterEffect?: boolean;
}

interface Failure extends Match {
  status: number;
  times?: number;
  headers?: Record<string, string>;
  message?: string;
  /** In place of GitHub's JSON for an error. Text is sent as a page, unless `headers` say otherwise. */
  body?: object | string;
  /** The connection breaks before the reply is whole. With `afterEffect`, that is half of the true reply. */
  isCutShort?: boolean;
}

export function installFaults(app: FastifyInstance) {
  const failures = new Set<Failure & { times: number }>();
  const hangs = new Set<Match & { released: Promise<void> }>();
  const spoilt = new WeakMap<FastifyRequest, Failure>();

  async function waitForRelease(request: FastifyRequest, afterEffect: boolean): Promise<'held' | 'not-held'> {
    const holding = [...hangs].filter((hang) => Boolean(hang.afterEffect) === afterEffect && matches(hang, request));
    await Promise.all(holding.map(({ released }) => released));
    return holding.length > 0 ? 'held' : 'not-held';
  }

  app.addHook('preHandler', async (request, reply) => {
    // A held request whose client has left takes no effect, so a release brings no surprise writes.
    if ((await waitForRelease(request, false)) === 'held' && request.socket.destroyed) return reply.hijack();
    const failure = [...failures].find((candidate) => candidate.times > 0 && matches(candidate, request));
    if (!failure) return;
    failure.times--;
    if (failure.isCutShort && !failure.afterEffect) return cutShort(failure, reply);
    if (!failure.afterEffect) return reply.send(failWith(failure, reply));
    spoilt.set(request, failure);
  });

  app.addHook('onSend', async (request, reply, payload) => {
    await waitForRelease(request, true);
    const failure = spoilt.get(request);
    if (failure?.isCutShort) return halve(payload, reply);
    return failure ? failWith(failure, reply) : payload;
  });

  return {
    /** Returns a function that ends the fault early, for use with `times: Infinity`. */
    fail(failure: Failure): () => void {
      const active = { ...failure, times: failure.times ?? 1 };
      failures.add(active);
      return () => void failures.delete(active);
    },

    /** Holds every matching request until the returned function is called. */
    hang(match: Match): () => void {
      let release = (): void => {};
      const hang = {
        ...match,
        released: new Promise<void>((resolve) => {
          release = resolve;
        }),
      };
      hangs.add(hang);
      return () => {
        hangs.delete(hang);
        release();
      };
    },
  };
}

function matches({ method, path }: Match, request: FastifyRequest): boolean {
  return (!method || method.toUpperCase() === request.method) && pathOf(request).search(path) >= 0;
}

function failWith({ status, headers = {}, message, body }: Failure, reply: FastifyReply): string {
  const type = typeof body === 'string' ? 'text/html' : 'application/json';
  reply.code(status).type(`${type}; charset=utf-8`).headers(headers);
  if (typeof body === 'string') return body;
  return JSON.stringify(body ?? errorJson(status, message ?? STATUS_CODES[status] ?? 'Error'));
}

function cutShort({ status }: Failure, reply: FastifyReply): void {
  reply.hijack();
  reply.raw.writeHead(status, { 'content-type': 'application/json', 'content-length': 1000 });
  reply.raw.write('[{"id":', () => reply.raw.destroy());
}

function halve(payload: unknown, reply: FastifyReply): unknown {
  if (typeof payload !== 'string') return payload;
  const whole = Buffer.from(payload);
  reply.header('content-length', whole.length);
  async function* firstHalf() {
    yield whole.subarray(0, whole.length / 2);
    await setImmediate();
    reply.raw.socket?.destroySoon();
    await new Promise((resolve) => reply.raw.once('close', resolve));
  }
  return Readable.from(firstHalf());
}
