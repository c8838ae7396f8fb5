import swagger from '@fastify/swagger';
import type { FastifyInstance } from 'fastify';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import { VERSION } from '../../libs/runtime/version.ts';

/** Describes the routes under `/api/v1` that are registered after this. */
export async function registerOpenApi(app: FastifyInstance): Promise<void> {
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
