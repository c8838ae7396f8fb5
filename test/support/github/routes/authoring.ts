import { randomUUID } from 'node:crypto';
import { execa } from 'execa';
import type { FastifyInstance } from 'fastify';
import { editComment, editIssue } from '../changes.ts';
import { type Issue, type Repo, TOKEN_USER, timestamp, type World } from '../model.ts';
import { commentJson } from '../shapes/issue.ts';
import { pullJson, reviewCommentJson } from '../shapes/pull.ts';
import { ApiError, found, invalid } from './api-error.ts';
import { bodyField, issueOf, param, type RouteContext, repoOf } from './lookup.ts';

const MAX_CHARACTERS = 65_536;

async function git({ cloneUrl }: Repo, ...args: string[]): Promise<string | undefined> {
  const { failed, stdout } = await execa('git', [`--git-dir=${cloneUrl}`, ...args], { reject: false });
  return failed ? undefined : stdout;
}

function checked(resource: string, body: unknown): string {
  if ([...String(body)].length > MAX_CHARACTERS) throw invalid(resource, 'body', 'Body is too long');
  return String(body);
}

function closedBy({ repo, body }: Issue): string[] {
  const named = (body ?? '').matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? ([\w.-]+\/[\w.-]+)?#(\d+)/gi);
  return Array.from(named, ([, name = repo.fullName, number]) => `${name}#${number}`);
}

/** Opening and editing pull requests, replying in their threads, and editing comments. */
export function authoringRoutes(app: FastifyInstance, { world, webhooks }: RouteContext): void {
  app.post('/pulls', async (request, reply) => {
    const repo = repoOf(world, request);
    const { title, body, head, base, draft = false } = request.body as Record<string, string>;
    if (!title?.trim() || title.length > 256) throw invalid('PullRequest', 'title', 'title is invalid');
    const sha = await git(repo, 'rev-parse', '--verify', `refs/heads/${head}`);
    if (!sha) throw invalid('PullRequest', 'head', 'head is invalid');
    const ahead = await git(repo, 'rev-list', `refs/heads/${base}..${sha}`);
    if (ahead === undefined) throw invalid('PullRequest', 'base', 'base is invalid');
    if (!ahead) throw invalid('PullRequest', 'head', `No commits between ${base} and ${head}`);
    if ([...repo.issues.values()].some(({ pull, closed }) => pull?.branch === head && !pull.fromFork && !closed))
      throw invalid('PullRequest', 'head', `A pull request already exists for ${head}.`);
    const handle = repo.handle.openPull({ title, body: checked('PullRequest', body), branch: head });
    const issue = repo.issues.get(handle.number);
    Object.assign(handle.pull, { sha, base, draft, closes: closedBy(issue) });
    void handle.announce();
    return reply.code(201).send(pullJson(world, issue));
  });

  app.patch('/pulls/:number', async (request) => {
    const issue = issueOf(world, request);
    const { title, body } = request.body as Record<string, string>;
    const act = { world, issue, by: TOKEN_USER, at: timestamp() };
    const { payload, ...delivery } = editIssue(act, { title, body: checked('PullRequest', body) });
    found(issue.pull).closes = closedBy(issue);
    const pull_request = pullJson(world, issue);
    void webhooks.deliver({
      ...delivery,
      event: 'pull_request',
      payload: { ...payload, issue: undefined, pull_request },
    });
    return pull_request;
  });

  // A reply is the one comment of a new review without text.
  app.post('/pulls/:number/comments/:id/replies', async (request, reply) => {
    const issue = issueOf(world, request);
    const inline = found(issue.pull).reviews.flatMap((review) => review.inline);
    const { id, said } = found(inline.find((each) => String(each.id) === param(request, 'id')));
    if (said.replyTo) throw invalid('PullRequestReviewComment', 'in_reply_to', 'replies to replies are not supported');
    const body = checked('PullRequestReviewComment', bodyField(request, 'body'));
    void issue.repo.handle.pulls
      .find(({ number }) => number === issue.number)
      .review('COMMENTED', '', [{ ...said, body, replyTo: id }]);
    const review = issue.pull.reviews.at(-1);
    return reply.code(201).send(reviewCommentJson(world, issue, review, review.inline[0]));
  });

  app.get('/issues/comments/:id', async (request) => {
    const comment = found(repoOf(world, request).issueComments.get(Number(param(request, 'id'))));
    const images = [...world.uploads.keys()].filter((path) => path.includes('/assets/') && comment.body.includes(path));
    const html = images.map((path) => `<img src="${world.url}/storage/uploads${path}?jwt=1&amp;v=2">`).join('');
    return { ...commentJson(world, comment), body_html: request.headers.accept?.includes('full') ? html : undefined };
  });

  app.patch('/issues/comments/:id', async (request) => {
    const comment = found(repoOf(world, request).issueComments.get(Number(param(request, 'id'))));
    const act = { world, issue: comment.issue, by: TOKEN_USER, at: timestamp() };
    void webhooks.deliver(editComment(act, comment, checked('IssueComment', bodyField(request, 'body'))));
    return commentJson(world, comment);
  });
}

/** The two mutations for drafts. Undefined for any other query. */
export function changeDraft(world: World, query: string, id: unknown): object | undefined {
  const [name] = /convertPullRequestToDraft|markPullRequestReadyForReview/.exec(query) ?? [];
  if (!name) return undefined;
  const issue = [...world.repos.values()]
    .flatMap(({ issues }) => [...issues.values()])
    .find((each) => each.nodeId === id);
  if (!issue?.pull) return { data: null, errors: [{ type: 'NOT_FOUND', message: 'Could not resolve to a node.' }] };
  issue.pull.draft = name.startsWith('convert');
  return { data: { [name]: { clientMutationId: null } } };
}

/** As a person does by dropping a file into a comment. Without a name it is an image. Returns its address. */
export function upload(world: World, content: string | Buffer, { name = '', needsClassicToken = false } = {}): string {
  const path = `/user-attachments/${name ? `files/${world.newIdentity('F').id}/${name}` : `assets/${randomUUID()}`}`;
  world.uploads.set(path, { content, needsClassicToken });
  return world.url + path;
}

export function uploadRoutes(app: FastifyInstance, { world }: RouteContext): void {
  app.get('/user-attachments/*', async ({ url }, reply) => {
    if (found(world.uploads.get(url)).needsClassicToken) throw new ApiError(404, 'Not Found');
    return reply.redirect(`/storage/uploads${url}`);
  });
  app.get('/storage/uploads/*', async (request, reply) => {
    const path = request.url.replace(/^\/storage\/uploads|\?.*/g, '');
    const type = path.includes('/assets/') ? 'image/png' : 'application/octet-stream';
    return reply.type(type).send(Buffer.from(found(world.uploads.get(path)).content));
  });
}
