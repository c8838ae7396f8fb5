import { z } from 'zod';
import { commentSchema, type Issue, idSchema, issueSchema, timeSchema, userSchema } from '../payloads/objects.ts';
import type { Feed } from './read-feed.ts';

const LATEST_FIRST = { sort: 'updated', direction: 'desc' };

export const issueEventSchema = z.object({
  id: idSchema,
  event: z.string(),
  actor: userSchema,
  created_at: timeSchema,
  label: z.object({ name: z.string() }).nullish(),
  issue: issueSchema.nullish(),
});
export type IssueEvent = z.infer<typeof issueEventSchema>;

const listedCommentSchema = commentSchema
  .extend({ issue_url: z.string().optional(), pull_request_url: z.string().optional() })
  .transform((comment) => ({
    ...comment,
    number: Number((comment.issue_url ?? comment.pull_request_url)?.split('/').at(-1)),
  }));

function commentFeed(path: string): Feed<z.infer<typeof listedCommentSchema>> {
  return {
    path,
    parameters: LATEST_FIRST,
    schema: listedCommentSchema,
    timeOf: (comment) => comment.updated_at ?? comment.created_at ?? 0,
    keyOf: (comment) => comment.node_id,
  };
}

function ticketFeed(path: string): Feed<Issue> {
  return {
    path,
    parameters: { ...LATEST_FIRST, state: 'all' },
    schema: issueSchema,
    timeOf: (issue) => issue.updated_at ?? 0,
    keyOf: (issue) => `${issue.number}@${issue.updated_at}@${issue.head?.sha ?? ''}`,
  };
}

const events: Feed<IssueEvent> = {
  path: '/issues/events',
  parameters: {},
  schema: issueEventSchema,
  timeOf: (event) => event.created_at,
  keyOf: (event) => event.id,
};

export const feeds = {
  events,
  comments: commentFeed('/issues/comments'),
  inline: commentFeed('/pulls/comments'),
  issues: ticketFeed('/issues'),
  pulls: ticketFeed('/pulls'),
};
