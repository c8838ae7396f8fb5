import { z } from 'zod';
import type { Config } from '../../config/schema.ts';
import type { Place } from '../../domain/work-item.ts';
import type { CodeHost, PullRequests } from '../code-host.ts';
import { GATE_CONTEXT } from '../code-host.ts';
import { ifThere } from '../errors.ts';
import { idSchema } from '../objects.ts';
import type { Remark } from '../tracker.ts';
import { githubAuthoring } from './authoring.ts';
import { readCommitChecks } from './checks.ts';
import { type GitHubClient, REVALIDATED } from './client.ts';
import { askGraphql } from './graphql.ts';
import { readObstacles } from './merge-obstacles.ts';
import { commentSchema, issueSchema, toInlineRemarks, toRemark, toSeen } from './objects.ts';
import { localLoginCommand } from './platform.ts';

const CLOSING_QUERY = `query($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) {
    closingIssuesReferences(first: 10) { nodes { number repository { nameWithOwner } } }
  } }
}`;

const closingIssueSchema = z.object({ number: z.number(), repository: z.object({ nameWithOwner: z.string() }) });
const closingSchema = z.object({
  repository: z.object({
    pullRequest: z.object({
      closingIssuesReferences: z.object({ nodes: z.array(closingIssueSchema.nullable()).nullable() }).nullable(),
    }),
  }),
});
const dismissalSchema = z.object({
  dismissed_review: z.object({ review_id: idSchema, dismissal_commit_id: z.string().nullish() }).nullish(),
});
const fileSchema = z.object({ type: z.literal('file'), encoding: z.literal('base64'), content: z.string() });

export function githubCodeHost(client: GitHubClient, { integrations }: Config): CodeHost {
  return {
    git: {
      tokenHost: new URL(integrations.github.api.baseUrl).host.replace(/^api\./, ''),
      token: (code) => client.token(code),
      pullRef: (number) => `refs/pull/${number}/head`,
      localLoginCommand,
    },
    async readFile(repository, path) {
      const answer = await ifThere(client.get(repository, `/contents/${path}`));
      if (!answer) return 'absent';
      const file = fileSchema.safeParse(answer.data).data;
      return file ? Buffer.from(file.content, 'base64') : 'not-a-small-file';
    },
    pulls: pullRequests(client),
    authoring: githubAuthoring(client),

    async setStatus({ owner, repo }, sha, { state, description, url }) {
      const status = { state, description, target_url: url, context: GATE_CONTEXT };
      await client.octokit.request('POST /repos/{owner}/{repo}/statuses/{sha}', { owner, repo, sha, ...status });
    },
  };
}

function pullRequests(client: GitHubClient): PullRequests {
  const listInlineComments = async (pull: Place): Promise<Remark[]> =>
    toInlineRemarks(await client.all(pull, `/pulls/${pull.number}/comments`, commentSchema, REVALIDATED));

  return {
    read: async (pull) => toSeen(pull, await client.one(pull, `/pulls/${pull.number}`, issueSchema, REVALIDATED)),
    listOpen: async (code) =>
      (await client.all(code, '/pulls', issueSchema, { state: 'open', ...REVALIDATED })).map((pull) =>
        toSeen(code, pull),
      ),
    listInlineComments,

    async readChecks(pull) {
      const checks = pull.sha ? await readCommitChecks(client, pull.item, pull.sha) : [];
      const hasPassed = checks.every(({ result }) => result === 'passed');
      return hasPassed ? [...checks, ...(await readObstacles(client, pull, checks))] : checks;
    },

    async readClosingIssues(pull) {
      const answer = await askGraphql(client, CLOSING_QUERY, pull, closingSchema);
      return (answer?.repository.pullRequest.closingIssuesReferences?.nodes ?? []).flatMap((node) => {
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

    async listLapsedReviews(pull) {
      const events = await client.all(pull, `/issues/${pull.number}/events`, dismissalSchema, REVALIDATED);
      return events.flatMap(({ dismissed_review: review }) => (review?.dismissal_commit_id ? review.review_id : []));
    },

    async readReview(pull, reviewId, hasSummary) {
      const review = hasSummary
        ? undefined
        : await ifThere(client.one(pull, `/pulls/${pull.number}/reviews/${reviewId}`, commentSchema));
      const summary = review ? [toRemark('review', review)] : [];
      if (summary[0]?.reviewState === 'pending') return undefined;
      // The review's own listing of its comments has no lines, and not what they reply to.
      const inline = (await ifThere(listInlineComments(pull))) ?? [];
      return [...summary, ...inline.filter((comment) => comment.reviewId === reviewId)];
    },
  };
}
