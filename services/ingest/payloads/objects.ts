import { z } from 'zod';
import type { Ticket } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Actor, Place, WorkItem } from '../../../libs/domain/work-item.ts';
import { normalHost, PUBLIC_HOST } from '../../../libs/platform/github/platform.ts';

// GitHub's objects, cut down to the fields that we use. Webhooks and REST answers share them.

export const idSchema = z.union([z.number(), z.bigint(), z.string().regex(/^\d+$/)]).transform(String);

export const timeSchema = z
  .string()
  .transform((text) => Date.parse(text))
  .pipe(z.number());

const textSchema = z
  .string()
  .nullish()
  .transform((text) => text ?? '');

const nameSchema = z.string().regex(/^(?!\.\.?$)[\w.-]{1,100}$/);

export const userSchema = z
  .object({ id: idSchema, login: z.string().regex(/^[\w.[\] -]{1,100}$/), type: z.string().optional() })
  .nullish()
  .transform((user): Actor | undefined =>
    user ? { id: user.id, login: user.login, isBot: user.type === 'Bot' } : undefined,
  );

export const repositorySchema = z.object({
  id: idSchema,
  name: nameSchema,
  owner: z.object({ login: nameSchema }),
  html_url: z.string().optional(),
  clone_url: z.string().optional(),
  ssh_url: z.string().optional(),
  default_branch: z.string().optional(),
  open_issues_count: z.number().optional(),
  has_issues: z.boolean().optional(),
});
export type Repository = z.infer<typeof repositorySchema>;

/** An issue or a pull request. */
export const issueSchema = z.object({
  number: z.number().int().positive(),
  title: textSchema,
  body: textSchema,
  html_url: z.string().optional(),
  repository_url: z.string().optional(),
  state: z.string().optional(),
  user: userSchema,
  labels: z.array(z.object({ name: z.string() })).default([]),
  updated_at: timeSchema.nullish(),
  created_at: timeSchema.nullish(),
  comments: z.number().optional(),
  closed_at: timeSchema.nullish(),
  pull_request: z.object({}).nullish(),
  merged: z.boolean().nullish(),
  mergeable: z.boolean().nullish(),
  head: z
    .object({ ref: z.string(), sha: z.string().optional(), repo: z.object({ id: idSchema }).nullish() })
    .optional(),
});
export type Issue = z.infer<typeof issueSchema>;

/** A conversation comment, a review or an inline comment. */
export const commentSchema = z.object({
  id: idSchema,
  node_id: z.string().min(1),
  html_url: z.string().optional(),
  body: textSchema,
  user: userSchema,
  created_at: timeSchema.nullish(),
  updated_at: timeSchema.nullish(),
  submitted_at: timeSchema.nullish(),
  state: z.string().optional(),
  pull_request_review_id: idSchema.nullish(),
  path: z.string().optional(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
});
export type Comment = z.infer<typeof commentSchema>;

export function toRepositoryPlace(repository: Repository, issue?: Issue): Omit<Place, 'number'> {
  const address = [repository.html_url, issue?.html_url].find((url) => url && URL.canParse(url));
  const host = address ? normalHost(new URL(address).host) : PUBLIC_HOST;
  return { provider: 'github', host, repoId: repository.id, owner: repository.owner.login, repo: repository.name };
}

export function toWorkItem(repository: Repository, issue: Issue): WorkItem {
  const place = toRepositoryPlace(repository, issue);
  const { host, owner } = place;
  return {
    ...place,
    number: issue.number,
    kind: issue.pull_request || issue.head ? 'pull' : 'issue',
    title: issue.title,
    url: issue.html_url ?? `https://${host}/${owner}/${repository.name}/issues/${issue.number}`,
    code: {
      ...place,
      cloneUrl: repository.clone_url,
      sshUrl: repository.ssh_url,
      defaultBranch: repository.default_branch,
    },
    head: issue.head && { branch: issue.head.ref, fromFork: issue.head.repo?.id !== repository.id },
  };
}

export function toTicket(issue: Issue): Ticket {
  return {
    body: issue.body,
    author: issue.user?.login,
    labels: issue.labels.map(({ name }) => name),
    open: issue.state !== 'closed',
  };
}
