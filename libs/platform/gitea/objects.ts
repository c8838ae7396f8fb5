import { z } from 'zod';
import type { Actor, Code, Place, RepositoryName, WorkItem } from '../../domain/work-item.ts';
import { idSchema, loginSchema, nameSchema, textSchema, timeSchema } from '../objects.ts';
import type { Change, Remark, SeenTicket } from '../tracker.ts';
import type { GiteaApi } from './api.ts';
import { assetsSchema, attachmentsOf } from './attachments.ts';
import { gitea } from './platform.ts';

// Gitea's objects, cut down to the fields that we use. Webhooks and API answers share them.

/** A deleted account is -1 and Gitea Actions -2. An account has no type, so a bot with its own is a person. */
export const userSchema = z
  .object({ id: z.number(), login: loginSchema })
  .nullish()
  .transform((user): Actor | undefined =>
    user && user.id !== -1 ? { id: String(user.id), login: user.login, isBot: user.id < 0 } : undefined,
  );

export const repositorySchema = z.object({
  id: idSchema,
  name: nameSchema,
  owner: z.object({ login: nameSchema }),
  ssh_url: z.string().optional(),
  default_branch: z.string().optional(),
  open_issues_count: z.number().default(0),
  open_pr_counter: z.number().default(0),
});

export const labelSchema = z.object({ id: idSchema, name: z.string() });

/** Set on what a migration from elsewhere brought in, whose `user` is whoever ran it. */
const originalAuthorSchema = z.string().optional();

/** An issue or a pull request. */
export const issueSchema = z.object({
  number: z.number().int().positive(),
  title: textSchema,
  body: textSchema,
  html_url: z.string(),
  state: z.string(),
  user: userSchema,
  original_author: originalAuthorSchema,
  labels: z.array(labelSchema).nullish(),
  assets: assetsSchema,
  comments: z.number().optional(),
  created_at: timeSchema,
  updated_at: timeSchema,
  closed_at: timeSchema.nullish(),
  pull_request: z.object({}).nullish(),
  merged: z.boolean().optional(),
  head: z.object({ ref: z.string(), label: textSchema, repo_id: idSchema }).nullish(),
});

export const commentSchema = z.object({
  id: idSchema,
  html_url: z.string(),
  body: textSchema,
  user: userSchema,
  assets: assetsSchema,
  original_author: originalAuthorSchema,
  created_at: timeSchema,
  updated_at: timeSchema,
});

const timelineEntrySchema = z.object({
  id: idSchema,
  type: z.string(),
  user: userSchema,
  created_at: timeSchema,
  updated_at: timeSchema,
  body: textSchema,
  label: labelSchema.nullish(),
  old_title: textSchema,
  assignee: userSchema,
  removed_assignee: z.boolean().optional(),
  review_id: idSchema.nullish(),
});

/** Whole, since a page is filtered after it is cut: one that holds only inline comments would pass for the end. */
export function readTimeline(
  api: GiteaApi,
  place: Place,
  since?: string,
): Promise<z.infer<typeof timelineEntrySchema>[]> {
  return api.list(
    `${pathOf(place)}/issues/${place.number}/timeline${since ? `?since=${since}` : ''}`,
    timelineEntrySchema,
  );
}

export function pathOf({ owner, repo }: Pick<RepositoryName, 'owner' | 'repo'>): string {
  return `/repos/${owner}/${repo}`;
}

/** By the configured address, to which alone the token goes. The server's own idea of its address may be another. */
export function toCode(site: string, repository: z.infer<typeof repositorySchema>): Code {
  const { id: repoId, name: repo, owner, ssh_url: sshUrl, default_branch: defaultBranch } = repository;
  const [{ host }, cloneUrl] = [new URL(site), `${site}/${owner.login}/${repo}.git`];
  return { provider: gitea.name, host, repoId, owner: owner.login, repo, cloneUrl, sshUrl, defaultBranch };
}

/** A head with no branch was deleted, or pushed to `refs/for`, which takes no write access. */
function toHead(
  { ref, label, repo_id }: NonNullable<z.infer<typeof issueSchema>['head']>,
  repoId: string,
): WorkItem['head'] {
  return ref.startsWith('refs/pull/')
    ? { branch: label, fromFork: true }
    : { branch: ref, fromFork: repo_id !== repoId };
}

export function toSeen(code: Code, issue: z.infer<typeof issueSchema>): SeenTicket {
  const { provider, host, repoId, owner, repo } = code;
  const { number, title, head } = issue;
  const author = issue.original_author ? undefined : issue.user;
  return {
    item: {
      ...{ provider, host, repoId, owner, repo, number, title, code },
      kind: issue.pull_request || head ? 'pull' : 'issue',
      url: issue.html_url,
      head: head ? toHead(head, repoId) : undefined,
    },
    ticket: {
      body: issue.body,
      author: author?.login,
      authorId: author?.id,
      labels: (issue.labels ?? []).map(({ name }) => name),
      open: issue.state !== 'closed',
      attachments: attachmentsOf(issue),
    },
    author,
    createdAt: issue.created_at,
    updatedAt: issue.updated_at,
    closedAt: issue.closed_at ?? undefined,
    commentCount: issue.comments,
  };
}

export function toRemark({ id, html_url: url, body, user, ...comment }: z.infer<typeof commentSchema>): Remark {
  const author = comment.original_author ? undefined : user;
  return {
    kind: 'issue-comment',
    id,
    nodeId: `comment-${id}`,
    url,
    author,
    body,
    attachments: attachmentsOf({ html_url: url, body, assets: comment.assets }),
    createdAt: comment.created_at,
    updatedAt: comment.updated_at,
  };
}

const STATE_CHANGES = { close: 'closed', reopen: 'reopened', merge_pull: 'merged' } as const;

export function toChanges({
  id,
  type,
  user: actor,
  created_at: at,
  body,
  label,
  old_title,
  assignee,
  removed_assignee,
}: z.infer<typeof timelineEntrySchema>): Change[] {
  if (type === 'label' && label) return [{ id, at, actor, type, label: label.name, present: body === '1' }];
  if (type === 'close' || type === 'reopen' || type === 'merge_pull')
    return [{ id, at, actor, type: 'state', change: STATE_CHANGES[type] }];
  if (type === 'assignees' && assignee && !removed_assignee) return [{ id, at, actor, type: 'assignment', assignee }];
  return type === 'change_title' ? [{ id, at, actor, type: 'title', from: old_title }] : [];
}
