import { readFile } from 'node:fs/promises';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import page from './browser/index.html?raw';
import { pageHeaders, sendSignInForm, signInRoutes } from './sign-in.ts';

export async function consoleRoutes(pages: FastifyInstance, context: ServiceContext): Promise<void> {
  pages.setErrorHandler((error: FastifyError, request, reply) => {
    if (error.statusCode !== 401 || !request.headers.accept?.includes('text/html')) throw error;
    return sendSignInForm(reply, request.url);
  });
  await signInRoutes(pages, context);
  statusPageRoutes(pages);
  boardRoutes(pages, context);
}

const BOARD_PATH = '/queues';

/** Bull Board is an app of its own behind these routes, so that it is loaded only when someone opens it. */
function boardRoutes(app: FastifyInstance, context: ServiceContext): void {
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

const ASSETS = { 'main.js': 'text/javascript', 'main.css': 'text/css' };

// With Trusted Types required and no policy made, the browser refuses every way of turning a string into markup.
const HEADERS = pageHeaders(
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
);

function statusPageRoutes(app: FastifyInstance): void {
  app.get('/', (_request, reply) => reply.headers(HEADERS).type('text/html; charset=utf-8').send(page));
  // They lie beside the built service, and are read for each request so that an idle one holds none of them.
  for (const [name, type] of Object.entries(ASSETS)) {
    app.get(`/assets/${name}`, async (_request, reply) =>
      reply
        .headers(HEADERS)
        .type(`${type}; charset=utf-8`)
        .send(await readFile(new URL(`console/${name}`, import.meta.url))),
    );
  }
}
