import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { ServiceContext } from '../../../../libs/runtime/service.ts';

const BOARD_PATH = '/queues';

/** Bull Board is an app of its own behind these routes, so that it is loaded only when someone opens it. */
export function boardRoutes(app: FastifyInstance, context: ServiceContext): void {
  let board: Promise<FastifyInstance> | undefined;

  async function handOver(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    board ??= import('./create-board.ts').then(({ createBoard }) => createBoard(context, BOARD_PATH));
    const ready = await board;
    reply.hijack();
    ready.routing(request.raw, reply.raw);
  }

  // The hook runs after authentication and before the body is read, so the handler is never reached.
  for (const path of [BOARD_PATH, `${BOARD_PATH}/*`]) app.all(path, { onRequest: handOver }, () => {});
  app.addHook('onClose', async () => (await board)?.close());
}
