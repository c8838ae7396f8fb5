import type { Notice } from '../../../libs/domain/notice.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { classifyFailure } from '../../../libs/platform/github/classify-failure.ts';
import { backoffMs } from '../../../libs/queue/consume.ts';
import type { DrainResult } from '../../../libs/queue/drain-lane.ts';
import { tried, triesTable } from '../../../libs/queue/tries.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';

const FIRST_DELAY_SECONDS = 0.25;
const LONGEST_DELAY_MS = 60_000;

/** Keeps a queued entry until GitHub answers: a guess could send a comment to the wrong agent. `overdue` is posted once. */
export async function tryLater(
  { store, audit, lanes }: ServiceContext,
  entryId: string,
  ref: string | undefined,
  thrown: unknown,
  overdue?: Notice,
): Promise<DrainResult> {
  const failure = classifyFailure(thrown, Date.now());
  if (failure.kind === 'rate-limited') return { againAt: failure.until };
  const tries = triesTable(store);
  const earlier = await tries.get(entryId);
  const count = (earlier?.count ?? 0) + 1;
  const againAt = Date.now() + Math.min(backoffMs(FIRST_DELAY_SECONDS, count), LONGEST_DELAY_MS);
  const transaction = store.transaction();
  tries.put(transaction, entryId, { ...tried(count, againAt), told: earlier?.told || overdue !== undefined });
  if (overdue && !earlier?.told) {
    // A replica that has taken this entry over may be about to say the same.
    transaction.guard('HGET', tries.key, entryId, earlier && JSON.stringify(earlier));
    lanes.notices.append(transaction, workItemId(overdue.place), overdue);
  }
  if (count === 1)
    audit.within(
      transaction,
      auditEvent('poll.item_error', { work_item: ref, error: failure.error, will_retry: true }),
    );
  await transaction.commit();
  return { againAt };
}
