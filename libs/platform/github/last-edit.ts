import { z } from 'zod';
import type { CommentLink, Place } from '../../domain/work-item.ts';
import { idSchema, loginSchema, timeSchema } from '../objects.ts';
import type { Tracker } from '../tracker.ts';
import type { GitHubClient } from './client.ts';
import { askGraphql } from './graphql.ts';

// Whoever has write access can edit anyone's words, and only GraphQL says who did.
const LAST_EDIT = '... on Comment { lastEditedAt editor { login ... on User { databaseId } } }';
const QUERY = `query($owner: String!, $repo: String!, $number: Int!, $ids: [ID!]!) {
  repository(owner: $owner, name: $repo) { issueOrPullRequest(number: $number) { ${LAST_EDIT} } }
  nodes(ids: $ids) { ${LAST_EDIT} }
}`;

const lastEditSchema = z.object({
  lastEditedAt: timeSchema.nullable(),
  editor: z.object({ login: loginSchema, databaseId: idSchema.nullish() }).nullable(),
});
const answerSchema = z.object({
  repository: z.object({ issueOrPullRequest: lastEditSchema.nullable() }),
  nodes: z.array(lastEditSchema.nullable()),
});

export async function readLastEdit(
  client: GitHubClient,
  place: Place,
  comment: CommentLink | undefined,
): ReturnType<NonNullable<Tracker['readLastEdit']>> {
  const answer = await askGraphql(client, QUERY, place, answerSchema, { ids: comment ? [comment.nodeId] : [] });
  if (!answer) return undefined;
  const { lastEditedAt: at, editor } = (comment ? answer.nodes[0] : answer.repository.issueOrPullRequest) ?? {};
  if (!at) return 'never';
  // Only a person's account has that id.
  return { at, editor: editor?.databaseId ? { id: editor.databaseId, login: editor.login, isBot: false } : undefined };
}
