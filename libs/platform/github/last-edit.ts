import { z } from 'zod';
import type { CommentLink, Place } from '../../domain/work-item.ts';
import { idSchema, loginSchema, timeSchema } from '../objects.ts';
import type { Tracker } from '../tracker.ts';
import type { GitHubClient } from './client.ts';
import { askGraphql } from './graphql.ts';

// Whoever has write access can edit anyone's words, and only GraphQL says who did.
const EDITOR = 'editor { login ... on User { databaseId } }';
const LAST_EDIT = `... on Comment { lastEditedAt ${EDITOR} }`;
const QUERY = `query($owner: String!, $repo: String!, $number: Int!, $ids: [ID!]!) {
  repository(owner: $owner, name: $repo) { issueOrPullRequest(number: $number) { ${LAST_EDIT} } }
  nodes(ids: $ids) { ${LAST_EDIT} }
}`;

// Only a person's account has that id.
const editorSchema = z
  .object({ login: loginSchema, databaseId: idSchema.nullish() })
  .nullable()
  .transform((editor) =>
    editor?.databaseId ? { id: editor.databaseId, login: editor.login, isBot: false } : undefined,
  );
const lastEditSchema = z.object({ lastEditedAt: timeSchema.nullable(), editor: editorSchema });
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
  return at ? { at, editor } : 'never';
}

const MOST_REVISIONS = 100;
// `diff` is the whole text. The newest comes first, and the last is the original.
const REVISIONS_QUERY = `query($owner: String!, $repo: String!, $number: Int!, $ids: [ID!]!) {
  repository(owner: $owner, name: $repo) { issueOrPullRequest(number: $number) { __typename } }
  nodes(ids: $ids) { ... on Comment { userContentEdits(first: ${MOST_REVISIONS}) { nodes { diff deletedAt ${EDITOR} } } } }
}`;
const revisionSchema = z.object({ diff: z.string(), deletedAt: z.null(), editor: editorSchema });
const revisionsSchema = z.object({
  nodes: z
    .tuple([z.object({ userContentEdits: z.object({ nodes: z.array(revisionSchema) }) })])
    .optional()
    .catch(undefined),
});

export async function readRevisions(
  client: GitHubClient,
  place: Place,
  nodeId: string,
): ReturnType<NonNullable<Tracker['readRevisions']>> {
  const answer = await askGraphql(client, REVISIONS_QUERY, place, revisionsSchema, { ids: [nodeId] });
  const revisions = answer?.nodes?.[0].userContentEdits.nodes ?? [];
  if (revisions.length < 2 || revisions.length >= MOST_REVISIONS) return undefined;
  return revisions
    .slice(0, -1)
    .map(({ diff, editor }) => ({ body: diff, editor }))
    .reverse();
}
