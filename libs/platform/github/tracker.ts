import { z } from 'zod';
import { isSameLabel } from '../../domain/hearing.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import type { CodeHost } from '../code-host.ts';
import { ifThere, PlatformError } from '../errors.ts';
import { readReply } from '../http.ts';
import { timeSchema } from '../objects.ts';
import type { Tracker } from '../tracker.ts';
import { download } from './attachments.ts';
import { GitHubClient } from './client.ts';
import { githubCodeHost } from './code-host.ts';
import { askGraphql } from './graphql.ts';
import { readLastEdit, readRevisions } from './last-edit.ts';
import { reserve } from './limits.ts';
import {
  commentSchema,
  homeOf,
  issueEventSchema,
  issueSchema,
  repositorySchema,
  toChanges,
  toCode,
  toRemark,
  toSeen,
} from './objects.ts';
import { githubPeople } from './people.ts';
import { github } from './platform.ts';
import { glance, pollRepository } from './poll.ts';
import { githubWebhook } from './webhook.ts';

// Despite its name, `diff` is the whole text of a revision. The oldest revision is the original.
const EDITS = 'lastEditedAt userContentEdits(first: 100) { nodes { editedAt deletedAt diff } }';
const HISTORY_QUERY = `query($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { issueOrPullRequest(number: $number) {
    ... on Issue { createdAt ${EDITS} } ... on PullRequest { createdAt ${EDITS} }
  } }
}`;

const revisionSchema = z.object({ editedAt: timeSchema, deletedAt: timeSchema.nullish(), diff: z.string().nullish() });
const historySchema = z.object({
  createdAt: timeSchema,
  lastEditedAt: timeSchema.nullable(),
  userContentEdits: z
    .object({ nodes: z.array(revisionSchema) })
    .nullish()
    .catch(undefined),
});
const historyAnswerSchema = z.object({ repository: z.object({ issueOrPullRequest: historySchema }) });

function githubTracker(client: GitHubClient, context: ServiceContext): Tracker {
  const { issues, request } = client.octokit;
  return {
    webhook: githubWebhook,
    people: githubPeople(client),
    poll: (name, bookmark) => pollRepository(client, name, bookmark),
    glance: (bookmark) => glance(client, bookmark),
    takeSpending: () => client.meter.take(),
    reserve: (rank) => reserve(context, rank),

    async findTicket(ref) {
      let issue = await client.one(ref, `/issues/${ref.number}`, issueSchema);
      const home = homeOf(issue, ref) ?? ref;
      const repository = await client.one(home, '', repositorySchema);
      if (issue.pull_request) issue = await client.one(home, `/pulls/${home.number}`, issueSchema);
      const code = toCode(repository, issue);
      if (code.host !== ref.host)
        throw new PlatformError({
          kind: 'permanent',
          status: 404,
          error: 'it is not on the GitHub of integrations.github.api.baseUrl',
        });
      return toSeen(code, issue);
    },

    async readComments(place, since) {
      const filter = since === undefined ? {} : { since: new Date(since).toISOString().replace(/\.\d+/, '') };
      const listed = await client.all(place, `/issues/${place.number}/comments`, commentSchema, filter);
      return listed.map((comment) => toRemark('issue-comment', comment));
    },

    readChanges: async (place) =>
      (await client.all(place, `/issues/${place.number}/events`, issueEventSchema)).flatMap(toChanges),

    async readDescription(place, at) {
      const history = (await askGraphql(client, HISTORY_QUERY, place, historyAnswerSchema))?.repository
        .issueOrPullRequest;
      if (!history) return undefined;
      if (history.lastEditedAt === null || history.lastEditedAt < at) return { outcome: 'unchanged' };
      const newestFirst = history.userContentEdits?.nodes ?? [];
      const original = newestFirst.length > 1 ? newestFirst.at(-1) : undefined;
      const revision =
        newestFirst.find(({ editedAt }) => editedAt < at) ??
        (original?.editedAt === history.createdAt ? original : undefined);
      return !revision || revision.deletedAt ? { outcome: 'lost' } : { outcome: 'earlier', text: revision.diff ?? '' };
    },

    readLastEdit: (place, comment) => readLastEdit(client, place, comment),
    readRevisions: (place, { nodeId }) => readRevisions(client, place, nodeId),

    async post({ owner, repo, number }, body) {
      const { data } = await issues.createComment({ owner, repo, issue_number: number, body });
      return toRemark('issue-comment', readReply(github.title, commentSchema, data));
    },

    async edit({ owner, repo }, commentId, body) {
      await issues.updateComment({ owner, repo, comment_id: Number(commentId), body });
    },
    download: (...asked) => download(client, context.config().integrations.github.api.baseUrl, ...asked),
    async react({ owner, repo, number }, comment, content) {
      // A review takes no reaction.
      const targets = {
        'issue-comment': `issues/comments/${comment?.id}`,
        'review-comment': `pulls/comments/${comment?.id}`,
        review: `issues/${number}`,
      };
      await request(`POST /repos/{owner}/{repo}/${targets[comment?.kind ?? 'review']}/reactions`, {
        owner,
        repo,
        content,
      });
    },

    async changeLabels({ place: { owner, repo, number }, add, remove }) {
      const issue = { owner, repo, issue_number: number };
      const { data } = await issues.addLabels({ ...issue, labels: [add] });
      const present = readReply(github.title, z.array(z.object({ name: z.string() })), data);
      for (const { name } of present.filter((label) => remove.some((each) => isSameLabel(each, label.name)))) {
        await ifThere(issues.removeLabel({ ...issue, name }));
      }
    },
  };
}

export function connectGitHub(context: ServiceContext): { tracker: Tracker; codeHost: CodeHost } {
  const client = new GitHubClient(context);
  return { tracker: githubTracker(client, context), codeHost: githubCodeHost(client, context.config()) };
}
