import { z } from 'zod';
import type { Config } from '../../config/schema.ts';
import type { Place } from '../../domain/work-item.ts';
import type { CodeHost, PullRequests } from '../code-host.ts';
import { ifThere, unlessMissing } from '../errors.ts';
import type { Remark } from '../tracker.ts';
import { readChecks } from './checks.ts';
import { type GitHubClient, REVALIDATED } from './client.ts';
import { commentSchema, issueSchema, toRemark, toSeen } from './objects.ts';

/** GitHub lists no more of a pull request's files than this. */
const LISTED_FILES = 3000;

const CLOSING_QUERY = `query($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) {
    closingIssuesReferences(first: 10) { nodes { number repository { nameWithOwner } } }
  } }
}`;

const closingIssueSchema = z.object({ number: z.number(), repository: z.object({ nameWithOwner: z.string() }) });
const closingSchema = z.object({
  repository: z.object({
    pullRequest: z.object({ closingIssuesReferences: z.object({ nodes: z.array(closingIssueSchema.nullable()) }) }),
  }),
});
const fileSchema = z.object({ type: z.literal('file'), encoding: z.literal('base64'), content: z.string() });
const changedFileSchema = z.object({ filename: z.string(), previous_filename: z.string().optional() });

export function githubCodeHost(client: GitHubClient, { integrations }: Config): CodeHost {
  return {
    git: {
      tokenHost: new URL(integrations.github.api.baseUrl).host.replace(/^api\./, ''),
      token: (code) => client.token(code),
      pullRef: (number) => `refs/pull/${number}/head`,
    },
    async readFile(repository, path) {
      const answer = await unlessMissing(client.get(repository, `/contents/${path}`));
      if (!answer) return 'absent';
      const file = fileSchema.safeParse(answer.data).data;
      return file ? Buffer.from(file.content, 'base64') : 'not-a-small-file';
    },
    pulls: pullRequests(client),
  };
}

function pullRequests(client: GitHubClient): PullRequests {
  const listInline = async (pull: Place, path: string): Promise<Remark[]> =>
    (await client.all(pull, `/pulls/${pull.number}${path}`, commentSchema)).map((each) =>
      toRemark('review-comment', each),
    );

  return {
    read: async (pull) => toSeen(pull, await client.one(pull, `/pulls/${pull.number}`, issueSchema, REVALIDATED)),
    listOpen: async (code) =>
      (await client.all(code, '/pulls', issueSchema, { state: 'open', ...REVALIDATED })).map((pull) =>
        toSeen(code, pull),
      ),
    readChecks: (repository, sha) => readChecks(client, repository, sha),
    listInlineComments: (pull) => listInline(pull, '/comments'),

    async readClosingIssues(pull) {
      const answer = await client.graphql(CLOSING_QUERY, pull, closingSchema);
      return (answer?.repository.pullRequest.closingIssuesReferences.nodes ?? []).flatMap((node) => {
        const [owner, repo] = node?.repository.nameWithOwner.split('/') ?? [];
        return node && owner && repo
          ? [{ provider: pull.provider, host: pull.host, owner, repo, number: node.number }]
          : [];
      });
    },

    async listReviews(pull) {
      const reviews = await client.all(pull, `/pulls/${pull.number}/reviews`, commentSchema, REVALIDATED);
      return reviews.map((review) => toRemark('review', review)).filter(({ reviewState }) => reviewState !== 'pending');
    },

    async readReview(pull, reviewId, hasSummary) {
      const path = `/reviews/${reviewId}`;
      const review = hasSummary
        ? undefined
        : await ifThere(client.one(pull, `/pulls/${pull.number}${path}`, commentSchema));
      const summary = review ? [toRemark('review', review)] : [];
      if (summary[0]?.reviewState === 'pending') return undefined;
      return [...summary, ...((await ifThere(listInline(pull, `${path}/comments`))) ?? [])];
    },

    async listChangedFiles(pull) {
      const files = await client.all(pull, `/pulls/${pull.number}/files`, changedFileSchema);
      if (files.length >= LISTED_FILES) return undefined;
      return files.flatMap(({ filename, previous_filename }) => [filename, previous_filename ?? filename]);
    },
  };
}
