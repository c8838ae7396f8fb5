import { z } from 'zod';
import { statusSchema, summarizeStatus } from '../../../libs/api/status.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { VERSION } from '../../../libs/runtime/version.ts';
import { readConfigWarnings } from '../../../libs/store/config-warnings.ts';
import { durabilityProblems } from '../../../libs/store/connect.ts';
import { keys } from '../../../libs/store/keys.ts';
import { listRunners } from '../../../libs/store/runners.ts';
import type { Api } from './api.ts';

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
    for (const [itemId, { degraded }] of await store.sessions.all()) {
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
