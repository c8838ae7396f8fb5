import type { Octokit } from '@octokit/rest';
import { z } from 'zod';
import type { Ref } from '../../../libs/domain/ref.ts';
import { classifyFailure } from '../../../libs/github/classify-failure.ts';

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
export async function closingReferences(github: Octokit, { host, owner, repo, number }: Ref): Promise<Ref[]> {
  const answer = await github.graphql(QUERY, { owner, repo, number }).catch((thrown: unknown) => {
    // GraphQL answers 200 with errors, and with whatever data it could read.
    const partial = z.object({ errors: z.array(z.unknown()), data: z.unknown() }).safeParse(thrown);
    if (partial.success) return partial.data.data;
    const lacksGraphql = z.object({ status: z.literal(501) }).safeParse(thrown).success;
    if (lacksGraphql || classifyFailure(thrown, Date.now()).kind === 'permanent') return undefined;
    throw thrown;
  });
  const nodes = answerSchema.safeParse(answer).data?.repository.pullRequest.closingIssuesReferences.nodes ?? [];
  return nodes.flatMap((node) => {
    const [owner, repo] = node?.repository.nameWithOwner.split('/') ?? [];
    return node && owner && repo ? [{ host, owner, repo, number: node.number }] : [];
  });
}
