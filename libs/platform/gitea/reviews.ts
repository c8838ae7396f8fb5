import { z } from 'zod';
import type { CommentEvent } from '../../domain/inbox/ticket-events.ts';
import type { Place } from '../../domain/work-item.ts';
import { MARKER } from '../../text/marker.ts';
import type { Authoring, PullRequests } from '../code-host.ts';
import { ifAllowed, ifThere, PlatformError } from '../errors.ts';
import { idSchema, textSchema } from '../objects.ts';
import type { Remark } from '../tracker.ts';
import type { GiteaApi } from './api.ts';
import { commentSchema, pathOf, readTimeline, toRemark, userSchema } from './objects.ts';

const STATES: Record<string, string | undefined> = {
  APPROVED: 'approved',
  REQUEST_CHANGES: 'changes_requested',
  COMMENT: 'commented',
};
/** A reply is given its thread's first comment, and so many of those just before it. */
const QUOTED_REPLIES = 4;
/** How far the time in a review's webhook, which is the pull request's, may be from the review's own. */
const LAG_MS = 2000;
const NO_CONTENT = 204;
/** All that tells a branch rule's dismissal from a person's. It is not translated. */
const FOR_A_PUSH = 'New commits pushed, approval review dismissed automatically';

const reviewSchema = z.object({
  id: idSchema,
  state: z.string(),
  user: userSchema,
  html_url: z.string(),
  commit_id: textSchema,
  /** Also once its author has given another verdict. */
  dismissed: z.boolean(),
  comments_count: z.number(),
});

const inlineSchema = commentSchema.extend({
  path: z.string(),
  /** The line in the new file and in the old one. One of them is 0. */
  position: z.number(),
  original_position: z.number(),
  /** The last commit that changed the line. */
  commit_id: textSchema,
});

interface Submitted {
  review: z.infer<typeof reviewSchema>;
  summary: Remark;
}

type Reviews = Pick<
  PullRequests,
  'listReviews' | 'listLapsedReviews' | 'listInlineComments' | 'listReplies' | 'readReview' | 'identify'
>;

export function giteaReviews(api: GiteaApi): Reviews {
  const listReviews = async (pull: Place): Promise<Remark[]> =>
    (await readSubmitted(api, pull)).map(({ summary }) => summary);
  const listInlineComments = async (pull: Place): Promise<Remark[]> =>
    readInline(api, pull, await readSubmitted(api, pull));

  async function findReviews({ item, actor, at }: CommentEvent): Promise<Remark[]> {
    const recent = (await listReviews(item)).filter(
      ({ author, createdAt }) => author?.id === actor?.id && createdAt >= at - LAG_MS,
    );
    return recent.filter(({ createdAt }, index) => index === 0 || createdAt <= at + LAG_MS);
  }

  /** This route answers with nothing for a comment that is not in the conversation. */
  async function findReply({ item, comment }: CommentEvent): Promise<Remark[]> {
    const { status } = await api.fetch('GET', `${pathOf(item)}/issues/comments/${comment.id}`);
    return status === NO_CONTENT ? (await listInlineComments(item)).filter(({ id }) => id === comment.id) : [];
  }

  return {
    listReviews,
    async listLapsedReviews(pull) {
      const reviews = await api.all(`${pathOf(pull)}/pulls/${pull.number}/reviews`, reviewSchema);
      const byHand = (await readTimeline(api, pull)).filter(
        ({ type, body }) => type === 'dismiss_review' && !body.startsWith(FOR_A_PUSH),
      );
      return reviews.flatMap(({ id, dismissed }) =>
        dismissed && !byHand.some(({ review_id }) => review_id === id) ? id : [],
      );
    },
    listInlineComments,
    listReplies: async (pull) => (await listInlineComments(pull)).filter(({ reviewId }) => !reviewId),
    identify: async (event) =>
      (await ifThere(event.comment.kind === 'review' ? findReviews(event) : findReply(event))) ?? [],

    async readReview(pull, reviewId, hasSummary) {
      const submitted = (await ifThere(readSubmitted(api, pull))) ?? [];
      const own = submitted.find(({ review }) => review.id === reviewId);
      if (!own) return hasSummary ? [] : undefined;
      const inline = own.review.comments_count > 0 ? await readInline(api, pull, submitted) : [];
      return [...(hasSummary ? [] : [own.summary]), ...inline.filter((comment) => comment.reviewId === reviewId)];
    },
  };
}

/** Gitea's API has no reply. Its page of changed files shows a new review's comment in the thread of that line. */
export async function reply(
  api: GiteaApi,
  pull: Place,
  commentId: string,
  body: string,
): ReturnType<Authoring['reply']> {
  const reviews = `${pathOf(pull)}/pulls/${pull.number}/reviews`;
  const answered = (await readInline(api, pull, await readSubmitted(api, pull))).find(({ id }) => id === commentId);
  if (!answered) return undefined;
  const drafts = (await api.all(reviews, reviewSchema)).filter(({ state }) => state === 'PENDING');
  const us = drafts.length > 0 ? await ifAllowed(api.get('/user', userSchema)) : undefined;
  if (drafts.some(({ user }) => !us || user?.id === us.id)) {
    const error = "the-loop's account has begun a review of this pull request, which a reply would publish";
    throw new PlatformError({ kind: 'permanent', error });
  }
  const { path, line, spot, url } = answered;
  const comments = [{ path, body, [spot?.side === 'old' ? 'old_position' : 'new_position']: line }];
  const summary = `In reply to [this comment](${url}):\n${MARKER}`;
  const { id } = await api.post(reviews, { event: 'COMMENT', body: summary, comments }, reviewSchema);
  const [posted] = await api.list(`${reviews}/${id}/comments`, inlineSchema);
  return posted && { ...toRemark(posted), kind: 'review-comment', reviewId: id, path, line };
}

/**
 * A review's summary is a comment in the timeline. Only that has its text as edited, the id that a reaction and an
 * edit's webhook go by, and the time: the review's own `submitted_at` is when its draft was begun.
 */
async function readSubmitted(api: GiteaApi, pull: Place): Promise<Submitted[]> {
  const reviews = await api.all(`${pathOf(pull)}/pulls/${pull.number}/reviews`, reviewSchema);
  const timeline = reviews.length > 0 ? await readTimeline(api, pull) : [];
  // A draft that was saved through the API has an entry too.
  const latest = new Map(timeline.flatMap((entry) => (entry.type === 'review' ? [[entry.review_id, entry]] : [])));
  return timeline.flatMap((entry) => {
    const review = latest.get(entry.review_id) === entry ? reviews.find(({ id }) => id === entry.review_id) : undefined;
    const reviewState = review && STATES[review.state];
    if (!review || !reviewState) return [];
    const verdict = {
      reviewState: review.dismissed ? 'dismissed' : reviewState,
      commit: review.commit_id || undefined,
    };
    const said = toRemark({ ...entry, user: review.user, html_url: review.html_url });
    return { review, summary: { ...said, kind: 'review', reviewId: review.id, ...verdict } };
  });
}

/** Oldest first. A thread is all that is written on one version of a line. */
async function readInline(api: GiteaApi, pull: Place, submitted: Submitted[]): Promise<Remark[]> {
  const found: { thread: string; remark: Remark }[] = [];
  for (const { review, summary } of submitted.filter((each) => each.review.comments_count > 0)) {
    const path = `${pathOf(pull)}/pulls/${pull.number}/reviews/${review.id}/comments`;
    for (const comment of (await ifThere(api.list(path, inlineSchema))) ?? []) {
      const { position, original_position } = comment;
      // A reply is filed under the review that it answers, whoever wrote it and however much later.
      const isPart = Number(comment.id) < Number(summary.id);
      const remark: Remark = {
        ...toRemark(comment),
        kind: 'review-comment',
        ...(isPart && { reviewId: review.id, createdAt: summary.createdAt }),
        path: comment.path,
        line: position || original_position || undefined,
        spot: { side: position ? 'new' : 'old', commit: review.commit_id || undefined },
      };
      found.push({ thread: `${comment.commit_id} ${position} ${original_position} ${comment.path}`, remark });
    }
  }
  found.sort((a, b) => a.remark.createdAt - b.remark.createdAt || Number(a.remark.id) - Number(b.remark.id));
  const threads = new Map<string, Remark[]>();
  return found.map(({ thread, remark }) => {
    const before = threads.get(thread) ?? [];
    const earlier = before.filter((_each, index) => index === 0 || index >= before.length - QUOTED_REPLIES);
    threads.set(thread, [...earlier, remark]);
    const repliesTo = earlier.map(({ nodeId, author, body, createdAt, updatedAt = 0 }) => ({
      ...{ nodeId, author, body },
      isEditedSince: updatedAt > createdAt && updatedAt >= remark.createdAt,
    }));
    return repliesTo.length > 0 ? { ...remark, repliesTo } : remark;
  });
}
