import type { Octokit } from '@octokit/rest';
import type { LabelChange } from '../../libs/domain/process/state.ts';
import { auditEvent } from '../../libs/event-log/audit-event.ts';
import { classifyFailure, statusOf } from '../../libs/platform/github/classify-failure.ts';
import { backoffMs } from '../../libs/queue/consume.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import { tried, triesTable } from '../../libs/queue/tries.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';

const CHANGES_PER_DRAIN = 100;
const PATIENCE_MS = 24 * 3_600_000;

/** Sets a work item's phase label. Only the newest change matters, and doing one twice does no harm. */
export async function drainLabels(context: ServiceContext, github: Octokit, itemId: string): Promise<DrainResult> {
  const { store, lanes, audit } = context;
  const entries = await lanes.labels.peek(itemId, CHANGES_PER_DRAIN);
  const [oldest] = entries;
  const newest = entries.at(-1);
  if (!oldest || !newest) return 'done';
  const tries = triesTable(store);
  const earlier = await tries.get(oldest.id);
  if (earlier && earlier.notBefore > Date.now()) return { againAt: earlier.notBefore };

  const about = { work_item: newest.payload.ref, label: newest.payload.add };
  const transaction = store.transaction();
  try {
    await setLabel(github, newest.payload);
    audit.within(transaction, auditEvent('graph.labelled', about));
  } catch (thrown) {
    const now = Date.now();
    const failure = classifyFailure(thrown, now);
    const { error } = failure;
    const will_retry = failure.kind !== 'permanent' && now - newest.at < PATIENCE_MS;
    audit.within(transaction, auditEvent('graph.label_failed', { ...about, error, will_retry }));
    if (will_retry) {
      const count = (earlier?.count ?? 0) + 1;
      const againAt =
        'until' in failure ? failure.until : now + backoffMs(context.config().routing.retryDelaySeconds, count);
      lanes.labels.expectHead(transaction, itemId, oldest);
      tries.put(transaction, oldest.id, tried(count, againAt));
      await transaction.commit();
      return { againAt };
    }
    lanes.inbox.append(transaction, itemId, { type: 'process', news: { kind: 'label-failed', error } });
  }
  lanes.labels.ack(transaction, itemId, entries);
  tries.remove(transaction, oldest.id);
  await transaction.commit();
  return AGAIN;
}

/** Adds and removes by name. Replacing the whole list would undo a label that somebody added meanwhile. */
async function setLabel(github: Octokit, { place, add, remove }: LabelChange): Promise<void> {
  const issue = { owner: place.owner, repo: place.repo, issue_number: place.number };
  const { data: present } = await github.issues.addLabels({ ...issue, labels: [add] });
  const outdated = new Set(remove.map((name) => name.toLowerCase()));
  for (const { name } of present.filter((label) => outdated.has(label.name.toLowerCase()))) {
    await github.issues.removeLabel({ ...issue, name }).catch((thrown: unknown) => {
      if (statusOf(thrown) !== 404) throw thrown;
    });
  }
}
