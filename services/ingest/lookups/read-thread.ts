import type { Octokit } from '@octokit/rest';
import type { ThreadComment } from '../../../libs/domain/inbox/github-events.ts';
import { type CommentLink, type Place, workItemId } from '../../../libs/domain/work-item.ts';
import { commentSchema } from '../payloads/objects.ts';
import { ifThere, RepositoryReader } from '../read-github.ts';

const PATHS: Record<CommentLink['kind'], (number: number) => string> = {
  'issue-comment': (number) => `/issues/${number}/comments`,
  review: (number) => `/pulls/${number}/reviews`,
  'review-comment': (number) => `/pulls/${number}/comments`,
};

/** What was written on the ticket and on its pull requests, oldest first. */
export async function readThread(github: Octokit, place: Place, pulls: Place[] = []): Promise<ThreadComment[]> {
  const thread = await readComments(github, place, 'issue-comment');
  for (const pull of pulls) {
    const isLinked = workItemId(pull) !== workItemId(place);
    for (const kind of [...(isLinked ? (['issue-comment'] as const) : []), 'review', 'review-comment'] as const) {
      // One that is gone or hidden from us must not cost the ticket's own thread.
      const comments = (await ifThere(readComments(github, pull, kind))) ?? [];
      thread.push(...comments.map((comment) => (isLinked ? { ...comment, pull } : comment)));
    }
  }
  return thread.sort((a, b) => a.createdAt - b.createdAt);
}

async function readComments(github: Octokit, place: Place, kind: CommentLink['kind']): Promise<ThreadComment[]> {
  const listed = await new RepositoryReader(github, place).all(PATHS[kind](place.number), commentSchema);
  return listed
    .filter(({ state }) => state?.toLowerCase() !== 'pending')
    .map((comment) => ({
      kind,
      id: comment.id,
      nodeId: comment.node_id,
      author: comment.user,
      body: comment.body,
      createdAt: comment.submitted_at ?? comment.created_at ?? 0,
      updatedAt: comment.updated_at ?? undefined,
      reviewState: comment.state?.toLowerCase(),
      path: comment.path,
      line: comment.line ?? comment.original_line ?? undefined,
    }));
}
