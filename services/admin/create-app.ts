import Fastify, { type FastifyError, type FastifyInstance } from 'fastify';
import { serializerCompiler, validatorCompiler, type ZodTypeProvider } from 'fastify-type-provider-zod';
import { InvalidFilterError } from '../../libs/event-log/event-filter.ts';
import { InvalidRefError } from '../../libs/platform/refs.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { authenticate } from './authenticate.ts';
import { registerMetrics } from './metrics.ts';
import { registerOpenApi } from './open-api.ts';
import { registerPages } from './pages/register-pages.ts';
import { agentRoutes } from './routes/agent-routes.ts';
import { deliveryRoutes } from './routes/delivery-routes.ts';
import { eventRoutes } from './routes/event-routes.ts';
import { importRoutes } from './routes/import-routes.ts';
import { insightRoutes } from './routes/insight-routes.ts';
import { processRoutes } from './routes/process-routes.ts';
import { sessionRoutes } from './routes/session-routes.ts';
import { statusRoutes } from './routes/status-routes.ts';

export async function createApp(context: ServiceContext): Promise<FastifyInstance> {
  const app = Fastify({ forceCloseConnections: true });
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.decorateRequest('caller');
  app.addHook('onRequest', (request) => authenticate(context, request));
  app.setNotFoundHandler((_request, reply) => reply.code(404).send({ detail: 'no such route' }));
  app.setErrorHandler((error: FastifyError, _request, reply) => {
    const detail = error.message;
    if (error.validation) return reply.code(422).send({ detail });
    if (error instanceof InvalidRefError || error instanceof InvalidFilterError)
      return reply.code(400).send({ detail });
    if (error.statusCode && error.statusCode !== 500) return reply.code(error.statusCode).send({ detail });
    if (context.store.redis.status !== 'ready') return reply.code(503).send({ detail: 'Redis is away' });
    context.log.error({ err: error }, 'request failed');
    return reply.code(500).send({ detail });
  });

  await registerOpenApi(app);
  await app.register(
    async (scope) => {
      const api = scope.withTypeProvider<ZodTypeProvider>();
      for (const routes of [
        statusRoutes,
        sessionRoutes,
        deliveryRoutes,
        insightRoutes,
        eventRoutes,
        agentRoutes,
        processRoutes,
        importRoutes,
      ])
        routes(api, context);
    },
    { prefix: '/api/v1' },
  );
  registerMetrics(app, context);
  await registerPages(app, context);
  return app;
}
