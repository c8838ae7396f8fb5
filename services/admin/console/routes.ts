import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { tokenRoutes } from '../authenticate.ts';
import { sendSignInForm, signInRoutes } from './sign-in.ts';
import { statusPageRoutes } from './status-page.ts';

export async function registerPages(app: FastifyInstance, context: ServiceContext): Promise<void> {
  await app.register(async (api) => tokenRoutes(api.withTypeProvider(), context), { prefix: '/api/v1' });
  await app.register(async (pages) => {
    pages.addHook('onRoute', (route) => {
      // Keeps pages out of the OpenAPI document.
      route.schema = Object.assign({ hide: true }, route.schema);
    });
    pages.setErrorHandler((error: FastifyError, request, reply) => {
      if (error.statusCode !== 401 || !request.headers.accept?.includes('text/html')) throw error;
      return sendSignInForm(reply, request.url);
    });
    signInRoutes(pages, context);
    statusPageRoutes(pages);
    boardRoutes(pages, context);
  });
}

const BOARD_PATH = '/queues';

/** Bull Board is an app of its own behind these routes, so that it is loaded only when someone opens it. */
export function boardRoutes(app: FastifyInstance, context: ServiceContext): void {
  let board: Promise<FastifyInstance> | undefined;

  async function handOver(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    board ??= import('./board.ts').then(({ createBoard }) => createBoard(context, BOARD_PATH));
    const ready = await board;
    reply.hijack();
    ready.routing(request.raw, reply.raw);
  }

  // The hook runs after authentication and before the body is read, so the handler is never reached.
  for (const path of [BOARD_PATH, `${BOARD_PATH}/*`]) app.all(path, { onRequest: handOver }, () => {});
  app.addHook('onClose', async () => (await board)?.close());
}
