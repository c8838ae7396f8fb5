import cookies from '@fastify/cookie';
import swagger from '@fastify/swagger';
import Fastify, { type FastifyError, type FastifyInstance } from 'fastify';
import { jsonSchemaTransform, serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import { InvalidFilterError } from '../../libs/event-log/read-events.ts';
import { InvalidRefError } from '../../libs/platform/refs.ts';
import { ensureAdminToken } from '../../libs/runtime/admin-token.ts';
import { listen } from '../../libs/runtime/listen.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { VERSION } from '../../libs/runtime/version.ts';
import { UnreadableValue } from '../../libs/store/table.ts';
import type { AdminContext } from './api.ts';
import { authenticate, tokenRoutes } from './authenticate.ts';
import { backupRoutes } from './backup/routes.ts';
import { maskForBrowsers } from './console/mask.ts';
import { consoleRoutes } from './console/routes.ts';
import { deliveryRoutes } from './deliveries/routes.ts';
import { explainRoutes } from './explain/explain.ts';
import { ListingKeeper } from './listing/keeper.ts';
import { streamRoutes } from './listing/stream.ts';
import { processRoutes } from './process/routes.ts';
import { runnerRoutes } from './runners/routes.ts';
import { agentRoutes } from './sessions/agent-verbs.ts';
import { requestRoutes } from './sessions/requests.ts';
import { sessionRoutes } from './sessions/routes.ts';
import { workRoutes } from './sessions/work.ts';
import { registerMetrics } from './status/metrics.ts';
import { statusRoutes } from './status/routes.ts';
import { importRoutes } from './work-items/import.ts';
import { workItemRoutes } from './work-items/routes.ts';

const ROUTES = [
  statusRoutes,
  streamRoutes,
  workRoutes,
  sessionRoutes,
  agentRoutes,
  requestRoutes,
  runnerRoutes,
  deliveryRoutes,
  explainRoutes,
  workItemRoutes,
  processRoutes,
  importRoutes,
  backupRoutes,
  tokenRoutes,
];

export const adminService: Service = {
  name: 'admin',
  async start(context: ServiceContext): Promise<RunningService> {
    ensureAdminToken(context.config(), context.env);
    const listing = new ListingKeeper(context);
    const app = await createApp({ ...context, listing });
    await listen(app, context.config().service, 'service');
    const stopListing = listing.start();
    return {
      stop(): Promise<void> {
        stopListing();
        return app.close();
      },
    };
  },
};

async function createApp(context: AdminContext): Promise<FastifyInstance> {
  const app = Fastify({ forceCloseConnections: true });
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.decorateRequest('caller');
  await app.register(cookies);
  app.addHook('onRequest', (request) => authenticate(context, request));
  maskForBrowsers(app, context);
  app.setNotFoundHandler((_request, reply) => reply.code(404).send({ detail: 'no such route' }));
  app.setErrorHandler((error: FastifyError, _request, reply) => {
    const detail = error.message;
    if (error.validation) return reply.code(422).send({ detail });
    if (error instanceof InvalidRefError || error instanceof InvalidFilterError)
      return reply.code(400).send({ detail });
    if (error instanceof UnreadableValue) return reply.code(409).send({ detail });
    if (error.statusCode && error.statusCode !== 500) return reply.code(error.statusCode).send({ detail });
    if (!context.store.isConnected()) return reply.code(503).send({ detail: 'Redis is away' });
    context.log.error({ err: error }, 'request failed');
    return reply.code(500).send({ detail });
  });

  await registerOpenApi(app);
  for (const routes of ROUTES)
    await app.register(async (api) => routes(api.withTypeProvider(), context), { prefix: '/api/v1' });
  registerMetrics(app, context);
  await app.register(async (pages) => consoleRoutes(pages, context));
  return app;
}

/** Describes the routes under `/api/v1` that are registered after this. */
async function registerOpenApi(app: FastifyInstance): Promise<void> {
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: {
        title: 'the-loop admin API',
        version: VERSION,
        description: 'Errors are `{"detail": …}`. A session action answers 200 with an `exitCode`, even if it failed.',
      },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transform: (input) => {
      const isOpen = input.route.config?.openTo === 'everyone';
      const schema = { ...input.schema, hide: !input.url.startsWith('/api/v1/'), ...(isOpen && { security: [] }) };
      return jsonSchemaTransform({ ...input, schema });
    },
  });
  app.get('/api/openapi.json', () => app.swagger());
  app.get('/api/docs', (_request, reply) => reply.redirect('/api/openapi.json'));
}
