import { z } from 'zod';
import { statusSchema, summarizeStatus } from '../../../libs/api/status.ts';
import { catalogue } from '../../../libs/event-log/catalogue/catalogue.ts';
import { eventFilterSchema } from '../../../libs/event-log/event-filter.ts';
import { logLineSchema } from '../../../libs/event-log/log-line.ts';
import { cursorSchema, readEvents, tailEvents, tailSchema } from '../../../libs/event-log/read-events.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { VERSION } from '../../../libs/runtime/version.ts';
import { readConfigWarnings } from '../../../libs/store/config-warnings.ts';
import { durabilityProblems } from '../../../libs/store/connect.ts';
import { keys } from '../../../libs/store/keys.ts';
import { listRunners } from '../../../libs/store/runners.ts';
import type { Api } from '../api.ts';
import { readStates } from '../sessions/facts.ts';

export function statusRoutes(api: Api, { store, config }: ServiceContext): void {
  api.get(
    '/health',
    {
      config: { openTo: 'everyone' },
      schema: { response: { 200: z.object({ status: z.string(), version: z.string() }) } },
    },
    async () => {
      await store.redis.ping();
      return { status: 'ok', version: VERSION };
    },
  );

  api.get('/status', { schema: { response: { 200: statusSchema } } }, async () => {
    const heartbeats = await store.heartbeats.all();
    const warnings = [...(await readConfigWarnings(store)), ...(await durabilityProblems(store.redis))];
    for (const [itemId, { degraded }] of await readStates(store, await store.records.ids('open'))) {
      const record = degraded && (await store.records.get(itemId));
      if (record) warnings.push(`${formatRef(record.item)}: ${degraded}`);
    }
    const unreadable = await store.redis.llen(keys.unreadable);
    if (unreadable > 0)
      warnings.push(
        `${unreadable} queued entries could not be handled; they are kept in the Redis list ${keys.unreadable}`,
      );
    return summarizeStatus(config(), [...heartbeats.values()], warnings, await listRunners(store));
  });
}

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
