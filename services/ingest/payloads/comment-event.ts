import type { CommentEvent } from '../../../libs/domain/inbox/github-events.ts';
import type { Origin } from '../../../libs/domain/origin.ts';
import type { CommentLink } from '../../../libs/domain/work-item.ts';
import { type Comment, type Issue, type Repository, toTicket, toWorkItem } from './objects.ts';

export function commentEvent(
  kind: CommentLink['kind'],
  { repository, issue, comment }: { repository: Repository; issue: Issue; comment: Comment },
  origin: Origin,
  now: number,
): CommentEvent {
  const item = toWorkItem(repository, issue);
  return {
    type: 'comment',
    item,
    ticket: toTicket(issue),
    origin,
    actor: comment.user,
    at: comment.submitted_at ?? comment.created_at ?? now,
    comment: { kind, id: comment.id, nodeId: comment.node_id, url: comment.html_url ?? item.url },
    body: comment.body,
    reviewState: comment.state?.toLowerCase(),
    path: comment.path,
    line: comment.line ?? comment.original_line ?? undefined,
  };
}
