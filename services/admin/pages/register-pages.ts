import type { FastifyError, FastifyInstance } from 'fastify';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { tokenRoutes } from '../routes/token-routes.ts';
import { boardRoutes } from './board/board-routes.ts';
import { sendSignInForm } from './sign-in/sign-in-form.ts';
import { signInRoutes } from './sign-in/sign-in-routes.ts';
import { statusPageRoutes } from './status-page-routes.ts';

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
