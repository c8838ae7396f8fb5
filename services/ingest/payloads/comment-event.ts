import type { CommentEvent, Happening } from '../../../libs/domain/inbox/ticket-events.ts';
import type { CommentLink, Origin } from '../../../libs/domain/work-item.ts';
import { type Comment, type Issue, type Repository, toTicket, toWorkItem } from './objects.ts';

export function commentEvent(
  kind: CommentLink['kind'],
  { repository, issue, comment }: { repository: Repository; issue: Issue; comment: Comment },
  origin: Origin,
  now: number,
): CommentEvent {
  return commentOn({ item: toWorkItem(repository, issue), ticket: toTicket(issue), origin, at: now }, kind, comment);
}

/** A comment on the ticket of another event, which came the same way. */
export function commentOn(
  { item, ticket, origin, at: now }: Happening,
  kind: CommentLink['kind'],
  comment: Comment,
): CommentEvent {
  return {
    type: 'comment',
    item,
    ticket,
    origin,
    actor: comment.user,
    at: comment.submitted_at ?? comment.created_at ?? now,
    comment: { kind, id: comment.id, nodeId: comment.node_id, url: comment.html_url ?? item.url },
    body: comment.body,
    reviewId: kind === 'review' ? comment.id : (comment.pull_request_review_id ?? undefined),
    reviewState: comment.state?.toLowerCase(),
    path: comment.path,
    line: comment.line ?? comment.original_line ?? undefined,
  };
}
