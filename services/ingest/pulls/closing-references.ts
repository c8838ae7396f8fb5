import type { Octokit } from '@octokit/rest';
import { z } from 'zod';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { askGraphql } from '../ask-graphql.ts';

const QUERY = `query($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) {
    closingIssuesReferences(first: 10) { nodes { number repository { nameWithOwner } } }
  } }
}`;

const issueSchema = z.object({ number: z.number(), repository: z.object({ nameWithOwner: z.string() }) });
const answerSchema = z.object({
  repository: z.object({
    pullRequest: z.object({ closingIssuesReferences: z.object({ nodes: z.array(issueSchema.nullable()) }) }),
  }),
});

/** The issues that GitHub will close on a merge. None from a server that has no GraphQL. */
export async function closingReferences(github: Octokit, pull: Ref): Promise<Ref[]> {
  const answer = await askGraphql(github, QUERY, pull, answerSchema);
  const nodes = answer?.repository.pullRequest.closingIssuesReferences.nodes ?? [];
  return nodes.flatMap((node) => {
    const [owner, repo] = node?.repository.nameWithOwner.split('/') ?? [];
    return node && owner && repo
      ? [{ provider: pull.provider, host: pull.host, owner, repo, number: node.number }]
      : [];
  });
}
