import { z } from 'zod';
import type { Actor, Code, RepositoryName } from '../../domain/work-item.ts';
import { idSchema, loginSchema, nameSchema, textSchema, timeSchema } from '../objects.ts';
import type { Change, Remark, SeenTicket } from '../tracker.ts';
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
  clone_url: z.string(),
  ssh_url: z.string().optional(),
  default_branch: z.string().optional(),
  open_issues_count: z.number().default(0),
});

export const labelSchema = z.object({ id: idSchema, name: z.string() });

/** An issue or a pull request. */
export const issueSchema = z.object({
  number: z.number().int().positive(),
  title: textSchema,
  body: textSchema,
  html_url: z.string(),
  state: z.string(),
  user: userSchema,
  labels: z.array(labelSchema).nullish(),
  comments: z.number().optional(),
  created_at: timeSchema,
  updated_at: timeSchema,
  closed_at: timeSchema.nullish(),
  pull_request: z.object({}).nullish(),
  merged: z.boolean().optional(),
  head: z.object({ ref: z.string(), repo_id: idSchema }).nullish(),
});

export const commentSchema = z.object({
  id: idSchema,
  html_url: z.string(),
  body: textSchema,
  user: userSchema,
  /** Set on what a migration from elsewhere brought in, whose `user` is whoever ran it. */
  original_author: z.string().optional(),
  created_at: timeSchema,
  updated_at: timeSchema,
});

export const timelineEntrySchema = z.object({
  id: idSchema,
  type: z.string(),
  user: userSchema,
  created_at: timeSchema,
  body: textSchema,
  label: labelSchema.nullish(),
  old_title: textSchema,
  review_id: idSchema.nullish(),
});

export function pathOf({ owner, repo }: Pick<RepositoryName, 'owner' | 'repo'>): string {
  return `/repos/${owner}/${repo}`;
}

export function toCode(host: string, repository: z.infer<typeof repositorySchema>): Code {
  const {
    id: repoId,
    name: repo,
    owner,
    clone_url: cloneUrl,
    ssh_url: sshUrl,
    default_branch: defaultBranch,
  } = repository;
  return { provider: gitea.name, host, repoId, owner: owner.login, repo, cloneUrl, sshUrl, defaultBranch };
}

export function toSeen(code: Code, issue: z.infer<typeof issueSchema>): SeenTicket {
  const { provider, host, repoId, owner, repo } = code;
  const { number, title, head } = issue;
  return {
    item: {
      ...{ provider, host, repoId, owner, repo, number, title, code },
      kind: issue.pull_request || head ? 'pull' : 'issue',
      url: issue.html_url,
      head: head ? { branch: head.ref, fromFork: head.repo_id !== repoId } : undefined,
    },
    ticket: {
      body: issue.body,
      author: issue.user?.login,
      authorId: issue.user?.id,
      labels: (issue.labels ?? []).map(({ name }) => name),
      open: issue.state !== 'closed',
    },
    author: issue.user,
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
}: z.infer<typeof timelineEntrySchema>): Change[] {
  if (type === 'label' && label) return [{ id, at, actor, type, label: label.name, present: body === '1' }];
  if (type === 'close' || type === 'reopen' || type === 'merge_pull')
    return [{ id, at, actor, type: 'state', change: STATE_CHANGES[type] }];
  return type === 'change_title' ? [{ id, at, actor, type: 'title', from: old_title }] : [];
}
