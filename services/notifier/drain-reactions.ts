import type { Octokit } from '@octokit/rest';
import type { Config } from '../../libs/config/schema.ts';
import type { Reaction } from '../../libs/domain/notice.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import { returnSlot, takeSlot } from '../../libs/platform/github/budget.ts';
import { classifyFailure } from '../../libs/platform/github/classify-failure.ts';
import { readQuota } from '../../libs/platform/github/quota.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { keys } from '../../libs/store/keys.ts';
import type { Store } from '../../libs/store/store.ts';

type Emoji = Exclude<Config['routing']['reactions'][Reaction['state']], ''>;

const REACTIONS_PER_DRAIN = 10;
/** The last part of the hourly quota is kept for reading and for notices. */
const RESERVED_QUOTA = 0.1;

/** Reactions are a courtesy: each is tried once. GitHub ignores a repeat, so a crash doubles nothing. */
export async function drainReactions(context: ServiceContext, github: Octokit): Promise<DrainResult> {
  const { store, lanes, audit } = context;
  const entries = await lanes.reactions.peek(SHARED_KEY, REACTIONS_PER_DRAIN);
  if (entries.length === 0) return 'done';
  const transaction = store.transaction();
  lanes.reactions.ack(transaction, SHARED_KEY, entries);
  for (const [index, { payload }] of entries.entries()) {
    const content = context.config().routing.reactions[payload.state];
    if (!content) continue;
    const slot = (await isQuotaShort(store)) ? undefined : await takeSlot(context, 'reaction');
    if (slot?.outcome !== 'taken') {
      // The whole backlog goes unread: by the time there is room, it would be stale.
      const backlog = await lanes.reactions.length(SHARED_KEY);
      transaction.add('LTRIM', keys.laneList(lanes.reactions.name, SHARED_KEY), backlog - entries.length, -1);
      const reason = slot ? 'budget' : 'rate-limit';
      audit.within(transaction, auditEvent('reaction.shed', { count: backlog - index, reason }));
      break;
    }
    const event = await react(github, payload, content);
    if (event.event === 'reaction.failed') await returnSlot(store, slot.id);
    audit.within(transaction, event);
  }
  await transaction.commit();
  return AGAIN;
}

async function isQuotaShort(store: Store): Promise<boolean> {
  const { pausedUntil, remaining = 0, limit = 0 } = await readQuota(store);
  return pausedUntil !== undefined || remaining < limit * RESERVED_QUOTA;
}

async function react(github: Octokit, { ref, place, comment, state }: Reaction, content: Emoji): Promise<AuditEvent> {
  const fields = { work_item: ref, ...traceFields({ comment }), state, content };
  const request = { owner: place.owner, repo: place.repo, content };
  try {
    if (comment?.kind === 'issue-comment') {
      await github.reactions.createForIssueComment({ ...request, comment_id: Number(comment.id) });
    } else if (comment?.kind === 'review-comment') {
      await github.reactions.createForPullRequestReviewComment({ ...request, comment_id: Number(comment.id) });
    } else await github.reactions.createForIssue({ ...request, issue_number: place.number });
    return auditEvent('reaction.added', { ...fields, target: comment?.kind ?? 'ticket' });
  } catch (error) {
    return auditEvent('reaction.failed', { ...fields, error: classifyFailure(error, Date.now()).error });
  }
}
