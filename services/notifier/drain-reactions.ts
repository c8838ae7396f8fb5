import type { Octokit } from '@octokit/rest';
import type { Reaction } from '../../libs/domain/notice.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import { classifyFailure } from '../../libs/github/classify-failure.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import type { ServiceContext } from '../../libs/service/service.ts';

const REACTIONS_PER_DRAIN = 10;

/** Reactions are a courtesy: each is tried once. GitHub ignores a repeat, so a crash doubles nothing. */
export async function drainReactions(context: ServiceContext, github: Octokit): Promise<DrainResult> {
  const { store, lanes, audit } = context;
  const entries = await lanes.reactions.peek(SHARED_KEY, REACTIONS_PER_DRAIN);
  if (entries.length === 0) return 'done';
  const transaction = store.transaction();
  lanes.reactions.ack(transaction, SHARED_KEY, entries);
  for (const { payload } of entries) {
    const event = await react(context, github, payload);
    if (event) audit.within(transaction, event);
  }
  await transaction.commit();
  return AGAIN;
}

async function react(context: ServiceContext, github: Octokit, reaction: Reaction): Promise<AuditEvent | undefined> {
  const { ref, place, comment, state } = reaction;
  const content = context.config().routing.reactions[state];
  if (!content) return undefined;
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
