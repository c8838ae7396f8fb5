import { z } from 'zod';
import { catalogue } from '../../../libs/event-log/catalogue/catalogue.ts';
import { eventFilterSchema } from '../../../libs/event-log/event-filter.ts';
import { logLineSchema } from '../../../libs/event-log/log-line.ts';
import { cursorSchema, readEvents, tailEvents, tailSchema } from '../../../libs/event-log/read-events.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Api } from './api.ts';

export function eventRoutes(api: Api, { config }: ServiceContext): void {
  api.get(
    '/events',
    {
      schema: {
        summary: 'Read the last matching events, oldest first',
        querystring: eventFilterSchema,
        response: { 200: z.array(logLineSchema) },
      },
    },
    ({ query }) => readEvents(config().eventLog.path, query),
  );

  api.get(
    '/events/tail',
    {
      schema: {
        summary: 'Follow the log: the last events, or with a cursor those since the answer that gave it',
        querystring: eventFilterSchema.extend({ cursor: cursorSchema.optional() }),
        response: { 200: tailSchema },
      },
    },
    ({ query: { cursor, ...filter } }) => tailEvents(config().eventLog.path, filter, cursor),
  );

  api.get(
    '/events/types',
    { schema: { summary: 'Describe each event type', response: { 200: z.record(z.string(), z.string()) } } },
    async () => Object.fromEntries(Object.entries(catalogue).map(([name, { summary }]) => [name, summary])),
  );
}
