import { z } from 'zod';
import { sessionStatusSchema, sessionViewSchema } from '../../../libs/api/session-view.ts';
import type { ServiceContext } from '../../../libs/service/service.ts';
import { viewSessions } from '../view-sessions.ts';
import type { Api } from './api.ts';

export function sessionRoutes(api: Api, context: ServiceContext): void {
  api.get(
    '/sessions',
    {
      schema: {
        querystring: z.object({ status: sessionStatusSchema.optional() }),
        response: { 200: z.array(sessionViewSchema) },
      },
    },
    async ({ query }) => (await viewSessions(context)).filter(({ status }) => !query.status || status === query.status),
  );
}
