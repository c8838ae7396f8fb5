import { createBullBoard } from '@bull-board/api';
import { FastifyAdapter } from '@bull-board/fastify';
import Fastify, { type FastifyInstance } from 'fastify';
import type { ServiceContext } from '../../../../libs/runtime/service.ts';
import { pageHeaders } from '../page-headers.ts';
import { drainQueues } from './drain-queues.ts';
import { messageQueues } from './message-queues.ts';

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
  const messages = messageQueues(context);
  const { setQueues } = createBullBoard({
    queues: messages,
    serverAdapter,
    options: {
      uiConfig: {
        boardTitle: 'the-loop',
        miscLinks: [{ text: 'Status page', url: '/' }],
        hideDocsLink: true,
        showWorkers: false,
        jobDetails: { defaultTab: 'Data' },
      },
    },
  });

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
