import { z } from 'zod';
import type { Spot } from '../../domain/inbox/ticket-events.ts';
import type { Actor, Attachment, Code, CommentLink, Repository, RepositoryName } from '../../domain/work-item.ts';
import type { SeenPull } from '../code-host.ts';
import { idSchema, loginSchema, nameSchema, textSchema, timeSchema } from '../objects.ts';
import type { Change, Remark } from '../tracker.ts';
import { github, normalHost, PUBLIC_HOST } from './platform.ts';

// GitHub's objects, cut down to the fields that we use. Webhooks and REST answers share them.

/** Copilot signs its reviews with its App's name, and the comments in them as `Copilot`. */
const DISPLAY_NAMES: Record<string, string> = { 'copilot-pull-request-reviewer[bot]': 'Copilot' };

export const userSchema = z
  .object({ id: idSchema, login: loginSchema, type: z.string().optional(), html_url: z.string().nullish() })
  .nullish()
  .transform((user): Actor | undefined => {
    if (!user) return undefined;
    const { id, login, type, html_url } = user;
    if (type !== 'Bot') return { id, login, isBot: false };
    const app = /\/apps\/([\w-]+)$/.exec(html_url ?? '')?.[1];
    const aliases = [app && `${app}[bot]`, DISPLAY_NAMES[login]].flatMap((name) =>
      name && name !== login ? name : [],
    );
    return { id, login, isBot: true, ...(aliases.length > 0 && { aliases }) };
  });

/** The API's description lets a label be its bare name, or have none. */
const labelNameSchema = z.union([z.string(), z.object({ name: z.string().nullish() }).transform(({ name }) => name)]);
const sideSchema = z
  .enum(['LEFT', 'RIGHT'])
  .transform((side): Spot['side'] => (side === 'LEFT' ? 'old' : 'new'))
  .nullish();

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
  has_pull_requests: z.boolean().optional(),
});
export type GitHubRepository = z.infer<typeof repositorySchema>;

/** An issue or a pull request. */
export const issueSchema = z.object({
  number: z.number().int().positive(),
  title: textSchema,
  body: textSchema,
  html_url: z.string().optional(),
  repository_url: z.string().optional(),
  state: z.string().optional(),
  user: userSchema,
  labels: z.array(labelNameSchema.nullable()).nullish(),
  updated_at: timeSchema.nullish(),
  created_at: timeSchema.nullish(),
  comments: z.number().optional(),
  closed_at: timeSchema.nullish(),
  pull_request: z.object({}).nullish(),
  merged: z.boolean().nullish(),
  mergeable: z.boolean().nullish(),
  mergeable_state: z.string().nullish(),
  base: z.object({ ref: z.string() }).optional(),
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
  author_association: z.string().nullish(),
  pull_request_review_id: idSchema.nullish(),
  path: z.string().optional(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
  start_line: z.number().nullish(),
  original_start_line: z.number().nullish(),
  side: sideSchema,
  start_side: sideSchema,
  commit_id: z.string().nullish(),
  original_commit_id: z.string().nullish(),
  subject_type: z.string().nullish(),
  in_reply_to_id: idSchema.nullish(),
});
type Comment = z.infer<typeof commentSchema>;

export const issueEventSchema = z.object({
  id: idSchema,
  event: z.string(),
  actor: userSchema,
  created_at: timeSchema,
  label: labelNameSchema.nullish(),
  assignee: userSchema,
  assigner: userSchema,
  rename: z.object({ from: z.string() }).nullish(),
  issue: issueSchema.nullish(),
});

export function toRepository(repository: GitHubRepository, issue?: Issue): Repository {
  const address = [repository.html_url, issue?.html_url].find((url) => url && URL.canParse(url));
  const host = address ? normalHost(new URL(address).host) : PUBLIC_HOST;
  return { provider: github.name, host, repoId: repository.id, owner: repository.owner.login, repo: repository.name };
}

export function toCode(repository: GitHubRepository, issue?: Issue): Code {
  const { clone_url: cloneUrl, ssh_url: sshUrl, default_branch: defaultBranch } = repository;
  return { ...toRepository(repository, issue), cloneUrl, sshUrl, defaultBranch };
}

type Address = Pick<RepositoryName, 'owner' | 'repo'> & { number: number };

/** Where an issue is now, unless that is where it was asked for. GitHub redirects after a transfer or a rename. */
export function homeOf(issue: Pick<Issue, 'number' | 'repository_url'>, asked: Address): Address | undefined {
  const [, owner = asked.owner, repo = asked.repo] =
    /\/repos\/([\w.-]+)\/([\w.-]+)$/.exec(issue.repository_url ?? '') ?? [];
  const isSameName = `${owner}/${repo}`.toLowerCase() === `${asked.owner}/${asked.repo}`.toLowerCase();
  return isSameName && issue.number === asked.number ? undefined : { owner, repo, number: issue.number };
}

export function toSeen(
  { provider, host, repoId, owner, repo, cloneUrl, sshUrl, defaultBranch }: Code,
  issue: Issue,
): SeenPull {
  const repository = { provider, host, repoId, owner, repo };
  const { number, head, mergeable, mergeable_state: state } = issue;
  return {
    item: {
      ...repository,
      number,
      kind: issue.pull_request || head ? 'pull' : 'issue',
      title: issue.title,
      url: issue.html_url ?? `https://${host}/${owner}/${repo}/issues/${number}`,
      code: { ...repository, cloneUrl, sshUrl, defaultBranch },
      head: head && { branch: head.ref, fromFork: head.repo?.id !== repoId },
    },
    ticket: {
      body: issue.body,
      author: issue.user?.login,
      authorId: issue.user?.id,
      labels: issue.labels?.flatMap((name) => name ?? []) ?? [],
      open: issue.state !== 'closed',
      attachments: attachmentsIn(issue.body),
    },
    author: issue.user,
    createdAt: issue.created_at ?? 0,
    updatedAt: issue.updated_at ?? 0,
    closedAt: issue.closed_at ?? undefined,
    commentCount: issue.comments,
    sha: head?.sha,
    base: issue.base?.ref,
    hold: state === 'behind' || state === 'blocked' ? state : undefined,
    merge: mergeable === undefined ? 'unknown' : mergeable === null ? 'pending' : mergeable ? 'clean' : 'conflict',
  };
}

const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
const PATH = String.raw`/(?:user-attachments|[\w.-]{1,100}/[\w.-]{1,100})/(?:assets/(?:\d+/)?${UUID}|files/\d+/[\w%+~.-]{0,255}\w)`;
const ADDRESS = new RegExp(String.raw`https?://[\w.:-]{1,255}${PATH}`, 'g');

/** An upload is known only by its address in the text. */
function attachmentsIn(body: string): Attachment[] | undefined {
  const urls = new Set(body.replace(/<!--[\s\S]*?(?:-->|$)/g, '').match(ADDRESS));
  return urls.size > 0 ? [...urls].map((url) => ({ url, name: url.slice(url.lastIndexOf('/') + 1) })) : undefined;
}

export function toRemark(kind: CommentLink['kind'], comment: Comment): Remark {
  return {
    kind,
    id: comment.id,
    nodeId: comment.node_id,
    url: comment.html_url,
    author: comment.user,
    body: comment.body,
    createdAt: comment.submitted_at ?? comment.created_at ?? 0,
    updatedAt: comment.updated_at ?? undefined,
    isByCollaborator: ['OWNER', 'MEMBER', 'COLLABORATOR'].includes(comment.author_association ?? '') || undefined,
    reviewId: kind === 'review' ? comment.id : (comment.pull_request_review_id ?? undefined),
    reviewState: comment.state?.toLowerCase(),
    commit: (kind === 'review' && comment.commit_id) || undefined,
    path: comment.path,
    ...linesOf(comment),
    repliesTo: comment.in_reply_to_id ? [] : undefined,
    attachments: attachmentsIn(comment.body),
  };
}

/** A reply is given its thread's first comment, and so many of those just before it. */
const QUOTED_REPLIES = 4;

/** Takes all of a pull request's inline comments, oldest first. GitHub names a thread's first as every reply's parent. */
export function toInlineRemarks(comments: Comment[]): Remark[] {
  const threads = new Map<string, Comment[]>();
  return comments.map((comment) => {
    const root = comment.in_reply_to_id ?? comment.id;
    const thread = threads.get(root) ?? [];
    const earlier = thread.filter((_each, index) => index === 0 || index >= thread.length - QUOTED_REPLIES);
    threads.set(root, [...earlier, comment]);
    const remark = toRemark('review-comment', comment);
    const repliesTo = earlier.map(({ node_id: nodeId, user: author, body, created_at, updated_at }) => {
      const isEditedSince = updated_at !== created_at && (updated_at ?? 0) >= remark.createdAt;
      return { nodeId, author, body, isEditedSince };
    });
    return remark.repliesTo ? { ...remark, repliesTo } : remark;
  });
}

/** `line` is null once those lines have changed. A comment on a whole file may still claim line 1. */
function linesOf(comment: Comment): Pick<Remark, 'line' | 'spot'> {
  const isOutdated = !comment.line;
  const [line, startLine, commit] = isOutdated
    ? [comment.original_line, comment.original_start_line, comment.original_commit_id]
    : [comment.line, comment.start_line, comment.commit_id];
  if (!line || comment.subject_type === 'file') return {};
  const start = startLine ? { startLine, startSide: comment.start_side ?? undefined } : {};
  return { line, spot: { side: comment.side ?? 'new', ...start, commit: commit ?? undefined, isOutdated } };
}

export function toChanges({
  id,
  event,
  actor,
  created_at: at,
  label,
  assignee,
  assigner,
  rename,
}: z.infer<typeof issueEventSchema>): Change[] {
  if (label && (event === 'labeled' || event === 'unlabeled'))
    return [{ id, at, actor, type: 'label', label, present: event === 'labeled' }];
  if (event === 'closed' || event === 'merged' || event === 'reopened')
    return [{ id, at, actor, type: 'state', change: event }];
  // The `actor` of this event may be the assignee.
  if (event === 'assigned' && assignee) return [{ id, at, actor: assigner ?? actor, type: 'assignment', assignee }];
  return rename ? [{ id, at, actor, type: 'title', from: rename.from }] : [];
}
