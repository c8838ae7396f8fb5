import type { Octokit } from '@octokit/rest';
import type { CommentEvent, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Notice } from '../../../libs/domain/notice.ts';
import { placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { AGAIN, type DrainResult } from '../../../libs/queue/drain-lane.ts';
import { triesTable } from '../../../libs/queue/tries.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { keys } from '../../../libs/store/keys.ts';
import { routedKey } from '../../../libs/store/seen.ts';
import { withApprovedText } from '../approved-text.ts';
import { RepositoryReader } from '../read-github.ts';
import { addressTo } from './address-to.ts';
import { findRecipient } from './find-recipient.ts';
import { tryLater } from './try-later.ts';
import { wholeReview } from './whole-review.ts';

/** After this many failures, a review's parts go one by one rather than not at all. */
const REVIEW_ATTEMPTS = 3;

const keyOf = ({ item, comment }: CommentEvent): string => routedKey(item.host, comment.nodeId);

/** Moves a pull request's oldest event to the right inbox. Later ones wait behind it, which keeps their order. */
export async function routePullEvent(context: ServiceContext, github: Octokit, pullId: string): Promise<DrainResult> {
  const { store, lanes, audit } = context;
  const [entry] = await lanes.pulls.peek(pullId, 1);
  if (!entry) return 'done';
  const tries = triesTable(store);
  const earlier = await tries.get(entry.id);
  if (earlier && earlier.notBefore > Date.now()) return { againAt: earlier.notBefore };
  const event = entry.payload;
  const isRouted = async (part: CommentEvent): Promise<boolean> =>
    (await store.redis.zscore(keys.seen, keyOf(part))) !== null;

  const transaction = store.transaction();
  try {
    let parts: TicketEvent[] = [event];
    if (event.type === 'comment' && event.reviewId) {
      let review = (await isRouted(event)) ? [] : [event];
      if (review.length > 0 && (earlier?.count ?? 0) < REVIEW_ATTEMPTS)
        review = await wholeReview(new RepositoryReader(github, event.item), event);
      const routed = await Promise.all(review.map(isRouted));
      review = review.filter((_part, index) => !routed[index]);
      for (const part of review) transaction.add('ZADD', keys.seen, Math.max(Date.now(), part.at), keyOf(part));
      parts = review;
    }
    if (parts.length === 0) {
      const fields = { ...traceFields(event), work_item: formatRef(event.item), reason: 'sent-with-review' };
      audit.within(transaction, auditEvent('routing.dropped', { ...fields, level: 'debug' }));
    } else {
      const recipient = await findRecipient(context, github, event);
      const itemId = workItemId(recipient.item);
      // In one write, so that they reach the agent as one turn.
      for (const part of parts) {
        const addressed =
          itemId === pullId
            ? { ...part, item: { ...recipient.item, title: part.item.title } }
            : await withApprovedText(context.config().routing, github, addressTo(recipient, part));
        lanes.inbox.append(transaction, itemId, addressed);
      }
    }
  } catch (thrown) {
    const isOverdue = Date.now() - entry.at >= context.config().routing.waitNoticeSeconds * 1000;
    const notice = isOverdue && event.type === 'comment' ? waitNotice(event) : undefined;
    return tryLater(context, entry.id, formatRef(event.item), thrown, notice);
  }
  lanes.pulls.ack(transaction, pullId, [entry]);
  tries.remove(transaction, entry.id);
  await transaction.commit();
  return AGAIN;
}

function waitNotice({ item, comment }: CommentEvent): Notice {
  const body = `[This comment](${comment.url}) is waiting, because GitHub does not answer when asked which work item this pull request belongs to. It and any later ones will be delivered in order.`;
  return { ref: formatRef(item), place: placeOf(item), content: { kind: 'report', topic: 'unrouted', body } };
}
