import { resetRequestSchema } from '../../../libs/api/requests.ts';
import { type WorkItemView, workItemViewSchema } from '../../../libs/api/session-view.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { type Api, ApiError, byRef, isoTime, reads, refQuery, takes } from '../api.ts';
import { readSessions } from '../sessions/facts.ts';
import { statusOf } from '../sessions/view.ts';
import { findWorkItem } from './find.ts';
import { reset } from './reset.ts';

export function workItemRoutes(api: Api, context: ServiceContext): void {
  api.get('/work-items', reads('List the work items on record', workItemViewSchema.array()), async () =>
    viewWorkItems(context, await context.store.records.all()),
  );
  api.get('/work-items/one', reads('Show one work item', workItemViewSchema, refQuery), async ({ query }) => {
    const { itemId, ref, record } = await findWorkItem(context, query.ref);
    const [view] = await viewWorkItems(context, new Map([[itemId, record]]));
    if (!view) throw new ApiError(404, `${ref} was reset`);
    return view;
  });
  api.post('/sessions/reset', takes('Forget work items', resetRequestSchema), ({ body }) => reset(context, body));
}

/** Sorted by ref. The tombstone of a reset is no work item. */
async function viewWorkItems(context: ServiceContext, records: Map<string, WorkItemRecord>): Promise<WorkItemView[]> {
  const statuses = new Map((await readSessions(context, records)).map((facts) => [facts.itemId, statusOf(facts)]));
  return [...records]
    .filter(([, { control }]) => control?.command !== 'reset')
    .map(([itemId, { item, control, spending, updatedAt }]) => ({
      ref: formatRef(item),
      url: item.url,
      title: cleanText(item.title).text,
      control: control ? { ...control, requestedAt: isoTime(control.at) } : null,
      sessionStatus: statuses.get(itemId) ?? null,
      usage: spending?.total ?? null,
      updatedAt: isoTime(updatedAt),
    }))
    .sort(byRef);
}
