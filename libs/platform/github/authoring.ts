import { z } from 'zod';
import { errorText } from '../../text/error-text.ts';
import type { Authoring } from '../code-host.ts';
import { PlatformError } from '../errors.ts';
import { readReply } from '../http.ts';
import type { GitHubClient } from './client.ts';
import { commentSchema, issueSchema, toRemark, toSeen } from './objects.ts';
import { github } from './platform.ts';

const draftStateSchema = z.object({ node_id: z.string(), draft: z.boolean().default(false) });

/** Only GraphQL can change whether a pull request is a draft. The App finds its installation by `owner` and `repo`. */
function draftMutation(isDraft: boolean): string {
  const name = isDraft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview';
  return `mutation($id: ID!) { ${name}(input: { pullRequestId: $id }) { clientMutationId } }`;
}

export function githubAuthoring(client: GitHubClient): Authoring {
  const { pulls, graphql } = client.octokit;
  return {
    async listOfBranch(code, branch) {
      const listed = await client.all(code, '/pulls', issueSchema, { state: 'all', head: `${code.owner}:${branch}` });
      // A filter that GitHub cannot read, such as a former owner's name, is ignored.
      return listed
        .map((pull) => toSeen(code, pull))
        .filter(({ item: { head } }) => head?.branch === branch && !head.fromFork)
        .sort((first, second) => second.item.number - first.item.number);
    },
    async open(code, { title, body, isDraft: draft = false, branch: head, base }) {
      const { data } = await pulls.create({ owner: code.owner, repo: code.repo, title, body, draft, head, base });
      return toSeen(code, readReply(github.title, issueSchema, data));
    },
    async update({ item: { owner, repo, number } }, { title, body, isDraft }) {
      const { data } = await pulls.update({ owner, repo, pull_number: number, title, body });
      const { node_id: id, draft } = readReply(github.title, draftStateSchema, data);
      if (isDraft === undefined || isDraft === draft) return;
      await graphql(draftMutation(isDraft), { id, owner, repo }).catch((thrown: unknown) => {
        if (thrown instanceof PlatformError) throw thrown;
        throw new PlatformError({ kind: 'permanent', error: `GitHub refused: ${errorText(thrown).slice(0, 300)}` });
      });
    },
    async reply(pull, commentId, body) {
      const { owner, repo, number } = pull;
      const inline = await client.all(pull, `/pulls/${number}/comments`, commentSchema);
      const answered = inline.find(({ id }) => id === commentId);
      if (!answered) return undefined;
      // GitHub takes a reply only to a thread's first comment.
      const comment_id = Number(answered.in_reply_to_id ?? answered.id);
      const { data } = await pulls.createReplyForReviewComment({ owner, repo, pull_number: number, comment_id, body });
      return toRemark('review-comment', readReply(github.title, commentSchema, data));
    },
  };
}
