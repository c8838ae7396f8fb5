import { z } from 'zod';
import { type WorkItemView, workItemViewSchema } from '../../../libs/api/session-view.ts';
import { usageQuerySchema, usageReportSchema } from '../../../libs/api/usage.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { type Api, ApiError } from '../api.ts';
import { readSessions } from '../sessions/facts.ts';
import { viewSession } from '../sessions/view.ts';
import { reportUsage } from '../status/usage.ts';
import { findWorkItem } from './find.ts';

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

/** Sorted by ref. The tombstone of a reset is no work item. */
export async function viewWorkItems(
  context: ServiceContext,
  records: [string, WorkItemRecord][],
): Promise<WorkItemView[]> {
  const sessions = await readSessions(context, new Map(records));
  const statuses = new Map(sessions.map((facts) => [facts.itemId, viewSession(facts, context.config()).status]));
  const { compare } = new Intl.Collator('en', { numeric: true });
  return records
    .filter(([, { control }]) => control?.command !== 'reset')
    .map(([itemId, { item, control, spending, updatedAt }]) => ({
      ref: formatRef(item),
      url: item.url,
      title: cleanText(item.title).text,
      control: control ? { ...control, requestedAt: new Date(control.at).toISOString() } : null,
      sessionStatus: statuses.get(itemId) ?? null,
      usage: spending?.total ?? null,
      updatedAt: new Date(updatedAt).toISOString(),
    }))
    .sort((a, b) => compare(a.ref, b.ref));
}
