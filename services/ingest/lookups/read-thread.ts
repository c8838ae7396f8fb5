import type { Octokit } from '@octokit/rest';
import type { ThreadComment } from '../../../libs/domain/inbox/github-events.ts';
import type { Place } from '../../../libs/domain/work-item.ts';
import { commentSchema } from '../payloads/objects.ts';

export async function readThread(github: Octokit, { owner, repo, number }: Place): Promise<ThreadComment[]> {
  const listed = await github.paginate(github.issues.listComments, {
    owner,
    repo,
    issue_number: number,
    per_page: 100,
  });
  return commentSchema
    .array()
    .parse(listed)
    .map(({ id, node_id, user, body, created_at, updated_at }) => ({
      id,
      nodeId: node_id,
      author: user,
      body,
      createdAt: created_at ?? 0,
      updatedAt: updated_at ?? 0,
    }));
}
