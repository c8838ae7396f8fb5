import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import Fastify, { type FastifyInstance } from 'fastify';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { viewQueues } from './board-views.ts';
import { pageHeaders } from './sign-in.ts';

const HEADERS = pageHeaders(
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "font-src 'self'",
  "connect-src 'self'",
);
const FONT_LINK = /<link href="https:[^>]*>/g;

/** It checks no credentials and listens nowhere: `boardRoutes` hands it requests that are already authenticated. */
export async function createBoard(context: ServiceContext, prefix: string): Promise<FastifyInstance> {
  const serverAdapter = new FastifyAdapter();
  const { setQueues } = createBullBoard({
    queues: viewQueues(context),
    serverAdapter,
    options: {
      uiConfig: {
        boardTitle: 'the-loop',
        miscLinks: [{ text: 'Console', url: '/' }],
        hideDocsLink: true,
        showWorkers: false,
        jobDetails: { defaultTab: 'Data' },
      },
    },
  });

  // Its own handler heads every error "Internal server error". A key that it cannot translate is shown as it is.
  serverAdapter.setErrorHandler(({ statusCode = 500, message }: Error & { statusCode?: number }) => ({
    status: statusCode as 500,
    body: { error: { key: statusCode < 500 ? 'the-loop refused that' : 'the-loop could not do that' }, message },
  }));
  const app = Fastify();
  app.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    // A runner, and with it its queues, may join at any time.
    if (request.url.startsWith(`${prefix}/api/`)) setQueues(await drainQueues(context));
  });
  app.addHook('onSend', async (_request, reply, payload) => {
    const isPage = String(reply.getHeader('content-type')).startsWith('text/html');
    return isPage && typeof payload === 'string' ? payload.replace(FONT_LINK, '') : payload;
  });
  await app.register(serverAdapter.registerPlugin(), { prefix });
  await app.ready();
  return app;
}

/** Read-only, because a retry by hand would run two drains of one list at once. The private Redis has none. */
async function drainQueues({ store, lanes }: ServiceContext): Promise<BullMQAdapter[]> {
  const heartbeats = await store.heartbeats.all();
  const runners = [...new Set([...heartbeats.values()].flatMap(({ runner }) => runner ?? []))].sort();
  return Object.values(lanes)
    .flatMap((lane) => (typeof lane === 'function' ? runners.map((runner) => lane(runner)) : lane))
    .flatMap(({ waker }) => waker.jobs?.queue(waker.queueName) ?? [])
    .map(
      (queue) =>
        new BullMQAdapter(queue, {
          readOnlyMode: true,
          description: 'Each job wakes a worker to drain one ordered list. The messages are not in the jobs.',
        }),
    );
}
