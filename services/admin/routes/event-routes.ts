import { z } from 'zod';
import { eventFilterSchema } from '../../../libs/event-log/event-filter.ts';
import { logLineSchema } from '../../../libs/event-log/log-line.ts';
import { readEvents } from '../../../libs/event-log/read-events.ts';
import type { ServiceContext } from '../../../libs/service/service.ts';
import type { Api } from './api.ts';

export function eventRoutes(api: Api, { config }: ServiceContext): void {
  api.get(
    '/events',
    { schema: { querystring: eventFilterSchema, response: { 200: z.array(logLineSchema) } } },
    ({ query }) => readEvents(config().eventLog.path, query),
  );
}
