import type { WorkItemView } from '../../libs/api/work-item-view.ts';
import type { WorkItemRecord } from '../../libs/domain/record.ts';
import { formatRef } from '../../libs/platform/refs.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { cleanText } from '../../libs/text/clean-text.ts';
import { readSessions } from './read-sessions.ts';
import { viewSession } from './view-sessions.ts';

/** Sorted by ref. The tombstone of a reset is no work item. */
export async function viewWorkItems(
  context: ServiceContext,
  records: [string, WorkItemRecord][],
): Promise<WorkItemView[]> {
  const sessions = await readSessions(context, records);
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
