import type { Octokit } from '@octokit/rest';
import type { ThreadComment, ThreadEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { type CommentLink, type Place, workItemId } from '../../../libs/domain/work-item.ts';
import { classifyFailure } from '../../../libs/platform/github/classify-failure.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { type Comment, commentSchema } from '../payloads/objects.ts';
import { RepositoryReader } from '../read-github.ts';

/**
 * What was written on the ticket and on its pull requests, oldest first. A pull request that cannot be read costs only
 * its own part, unless another attempt might still get it.
 */
export async function readThread(
  github: Octokit,
  { place, pulls = [] }: { place: Place; pulls?: Place[] },
  isLastAttempt: boolean,
): Promise<Pick<ThreadEvent, 'comments' | 'error'>> {
  const comments = await readConversation(github, place);
  let error: string | undefined;
  for (const pull of pulls) {
    try {
      const reviews = await readReviews(github, pull);
      if (workItemId(pull) === workItemId(place)) comments.push(...reviews);
      else comments.push(...[...(await readConversation(github, pull)), ...reviews].map((each) => ({ ...each, pull })));
    } catch (thrown) {
      const failure = classifyFailure(thrown, Date.now());
      if (failure.kind === 'rate-limited' || (failure.kind === 'transient' && !isLastAttempt)) throw thrown;
      error = `${formatRef(pull)}: ${failure.error}`;
    }
  }
  return { comments: comments.sort((a, b) => a.createdAt - b.createdAt), error };
}

export async function readConversation(github: Octokit, place: Place): Promise<ThreadComment[]> {
  const listed = await new RepositoryReader(github, place).all(`/issues/${place.number}/comments`, commentSchema);
  return listed.map((comment) => toThreadComment('issue-comment', comment, comment.created_at));
}

/** Each review, then its inline comments. Nobody could read those before it was submitted. */
async function readReviews(github: Octokit, pull: Place): Promise<ThreadComment[]> {
  const reader = new RepositoryReader(github, pull);
  const reviews = await reader.all(`/pulls/${pull.number}/reviews`, commentSchema);
  const inline = await reader.all(`/pulls/${pull.number}/comments`, commentSchema);
  return reviews
    .filter(({ state }) => state?.toLowerCase() !== 'pending')
    .flatMap((review) => [
      toThreadComment('review', review, review.submitted_at),
      ...inline
        .filter(({ pull_request_review_id }) => pull_request_review_id === review.id)
        .map((comment) => toThreadComment('review-comment', comment, review.submitted_at)),
    ]);
}

function toThreadComment(kind: CommentLink['kind'], comment: Comment, at: number | null | undefined): ThreadComment {
  return {
    kind,
    id: comment.id,
    nodeId: comment.node_id,
    author: comment.user,
    body: comment.body,
    createdAt: at ?? 0,
    updatedAt: comment.updated_at ?? undefined,
    reviewState: comment.state?.toLowerCase(),
    path: comment.path,
    line: comment.line ?? comment.original_line ?? undefined,
  };
}
