import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import api from './browser/api.js?raw';
import attention from './browser/attention.js?raw';
import baseStyle from './browser/base.css?raw';
import controls from './browser/controls.js?raw';
import deliveries from './browser/deliveries.js?raw';
import dom from './browser/dom.js?raw';
import feedback from './browser/feedback.js?raw';
import page from './browser/index.html?raw';
import itemStyle from './browser/item.css?raw';
import item from './browser/item.js?raw';
import live from './browser/live.js?raw';
import main from './browser/main.js?raw';
import overviewStyle from './browser/overview.css?raw';
import replyBox from './browser/reply-box.js?raw';
import selection from './browser/selection.js?raw';
import sessionList from './browser/session-list.js?raw';
import timeline from './browser/timeline.js?raw';
import usage from './browser/usage.js?raw';
import words from './browser/words.js?raw';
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

const ASSETS = {
  'api.js': api,
  'attention.js': attention,
  'base.css': baseStyle,
  'controls.js': controls,
  'deliveries.js': deliveries,
  'dom.js': dom,
  'feedback.js': feedback,
  'item.css': itemStyle,
  'item.js': item,
  'live.js': live,
  'main.js': main,
  'overview.css': overviewStyle,
  'reply-box.js': replyBox,
  'selection.js': selection,
  'session-list.js': sessionList,
  'timeline.js': timeline,
  'usage.js': usage,
  'words.js': words,
};

// With Trusted Types required and no policy made, the browser refuses every way of turning a string into markup.
const HEADERS = pageHeaders(
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
);

function statusPageRoutes(app: FastifyInstance): void {
  const serve = (path: string, type: string, text: string): void => {
    app.get(path, (_request, reply) => reply.headers(HEADERS).type(`${type}; charset=utf-8`).send(text));
  };
  serve('/', 'text/html', page);
  for (const [name, text] of Object.entries(ASSETS))
    serve(`/assets/${name}`, name.endsWith('.css') ? 'text/css' : 'text/javascript', text);
}
