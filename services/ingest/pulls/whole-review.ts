import type { CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { commentOn } from '../payloads/comment-event.ts';
import { commentSchema } from '../payloads/objects.ts';
import { ifThere, type RepositoryReader } from '../read-github.ts';

/** The review that this event is part of, then its inline comments. Nothing while it is still a draft. */
export async function wholeReview(reader: RepositoryReader, event: CommentEvent): Promise<CommentEvent[]> {
  const path = `/pulls/${event.item.number}/reviews/${event.reviewId}`;
  const review = event.comment.kind === 'review' ? undefined : await ifThere(reader.one(path, commentSchema));
  if (review?.state?.toLowerCase() === 'pending') return [];
  const inline = (await ifThere(reader.all(`${path}/comments`, commentSchema))) ?? [];
  const parts = [
    ...(review ? [commentOn(event, 'review', review)] : []),
    ...inline.map((comment) => commentOn(event, 'review-comment', comment)),
  ];
  const at = parts.findIndex(({ comment }) => comment.nodeId === event.comment.nodeId);
  if (at >= 0) return parts.with(at, event);
  return event.comment.kind === 'review' ? [event, ...parts] : [...parts, event];
}
