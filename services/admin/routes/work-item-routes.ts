import { z } from 'zod';
import { usageQuerySchema, usageReportSchema } from '../../../libs/api/usage.ts';
import { workItemViewSchema } from '../../../libs/api/work-item-view.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ApiError } from '../api-error.ts';
import { findWorkItem } from '../find-work-item.ts';
import { reportUsage } from '../report-usage.ts';
import { viewWorkItems } from '../view-work-items.ts';
import type { Api } from './api.ts';

export function workItemRoutes(api: Api, context: ServiceContext): void {
  const { store } = context;
  api.get(
    '/work-items',
    { schema: { summary: 'List the work items on record', response: { 200: z.array(workItemViewSchema) } } },
    async () => viewWorkItems(context, [...(await store.records.all())]),
  );

  api.get(
    '/work-items/one',
    {
      schema: {
        summary: 'Show one work item',
        querystring: z.object({ ref: z.string() }),
        response: { 200: workItemViewSchema },
      },
    },
    async ({ caller, query }) => {
      const { itemId, record } = await findWorkItem(store, caller, query.ref);
      const [view] = await viewWorkItems(context, [[itemId, record]]);
      if (!view) throw new ApiError(404, `${formatRef(record.item)} was reset`);
      return view;
    },
  );

  api.get(
    '/usage',
    {
      schema: {
        summary: 'Sum up tokens, turns and reported cost',
        querystring: usageQuerySchema,
        response: { 200: usageReportSchema },
      },
    },
    ({ query }) => reportUsage(store, query),
  );
}
