import { z } from 'zod';
import type { Place } from '../../domain/work-item.ts';
import { idSchema, textSchema } from '../objects.ts';
import type { Remark } from '../tracker.ts';
import type { GiteaApi } from './api.ts';
import { commentSchema, pathOf, timelineEntrySchema, toRemark, userSchema } from './objects.ts';

const STATES: Record<string, string | undefined> = {
  APPROVED: 'approved',
  REQUEST_CHANGES: 'changes_requested',
  COMMENT: 'commented',
};

const reviewSchema = z.object({
  id: idSchema,
  state: z.string(),
  body: textSchema,
  user: userSchema,
  html_url: z.string(),
  comments_count: z.number(),
});

/** The line in the new file and in the old one. One of them is 0. */
const inlineSchema = commentSchema.extend({ path: z.string(), position: z.number(), original_position: z.number() });

/** Each submitted review, then its inline comments, among which are the replies to them. */
export async function readReviews(api: GiteaApi, pull: Place): Promise<Remark[]> {
  const path = `${pathOf(pull)}/pulls/${pull.number}/reviews`;
  const reviews = await api.all(path, reviewSchema);
  // A review's own `submitted_at` is when its draft was begun.
  const timeline =
    reviews.length > 0 ? await api.all(`${pathOf(pull)}/issues/${pull.number}/timeline`, timelineEntrySchema) : [];
  const remarks: Remark[] = [];
  for (const { id, state, body, user: author, html_url: url, comments_count } of reviews) {
    const createdAt = timeline.find(({ type, review_id }) => type === 'review' && review_id === id)?.created_at;
    const reviewState = STATES[state];
    if (!createdAt || !reviewState) continue;
    remarks.push({ kind: 'review', id, nodeId: `review-${id}`, url, author, body, createdAt, reviewState });
    for (const comment of comments_count > 0 ? await api.list(`${path}/${id}/comments`, inlineSchema) : []) {
      const { position, original_position } = comment;
      remarks.push({
        ...toRemark(comment),
        kind: 'review-comment',
        createdAt: Math.max(comment.created_at, createdAt),
        path: comment.path,
        line: position || original_position || undefined,
        spot: { side: position ? 'new' : 'old', isOutdated: false },
      });
    }
  }
  return remarks;
}
