import type { FastifyInstance, FastifyRequest } from 'fastify';
import { type Issue, type IssueEvent, sameName } from '../model.ts';
import { commentJson, issueJson } from '../shapes/issue.ts';
import { listedPullJson, pullJson, reviewCommentJson, reviewJson, withoutLines } from '../shapes/pull.ts';
import { userJson } from '../shapes/user.ts';
import { found } from './api-error.ts';
import { issueOf, param, type RouteContext, repoOf } from './lookup.ts';
import { type Listing, page } from './paging.ts';

const latestFirst = <T extends { id: number }>(items: T[], timeOf: (item: T) => string): T[] =>
  items.toSorted((a, b) => timeOf(b).localeCompare(timeOf(a)) || b.id - a.id);

/** The repository-wide listings, always by last update, and what hangs on a pull request. */
export function listingRoutes(app: FastifyInstance, { world }: RouteContext): void {
  const list = <T>(path: string, items: (request: FastifyRequest) => Listing<T>, json: (item: T) => object = Object) =>
    app.get(path, async (request, reply) => page(items(request), request, reply).map((item) => json(item)));
  const all = (request: FastifyRequest) => [...repoOf(world, request).issues.values()];
  function tickets(request: FastifyRequest): Issue[] {
    const { state = 'open', labels, head } = request.query as Record<string, string>;
    const matching = all(request)
      .filter(({ closed }) => state === 'all' || Boolean(closed) === (state === 'closed'))
      .filter(({ pull }) => !head || head.endsWith(`:${pull?.branch}`))
      .filter((issue) => !labels || issue.labels.some(({ name }) => sameName(name, labels)));
    return latestFirst(matching, ({ updatedAt }) => updatedAt);
  }
  const inline = (issue: Issue) =>
    (issue.pull?.reviews ?? []).flatMap((review) =>
      review.inline.map((part) => reviewCommentJson(world, issue, review, part)),
    );
  const reviews = (issue: Issue) => found(issue.pull).reviews.map((review) => reviewJson(world, issue, review));
  const id = (request: FastifyRequest) => Number(param(request, 'id'));

  list('/issues', tickets, (issue) => issueJson(world, issue));
  list(
    '/pulls',
    (request) => tickets(request).filter(({ pull }) => pull),
    (issue) => listedPullJson(world, issue),
  );
  list(
    '/issues/comments',
    (request) => repoOf(world, request).issueComments.latestFirst(),
    (comment) => commentJson(world, comment),
  );
  const eventJson = ({
    id,
    nodeId,
    event,
    actor,
    createdAt,
    label,
    rename,
    assignee,
    issue,
    dismissed_review,
  }: IssueEvent) => ({
    dismissed_review,
    ...{ id, node_id: nodeId, event, created_at: createdAt, commit_id: null, commit_url: null, rename },
    url: `${world.url}/repos/${issue.repo.fullName}/issues/events/${id}`,
    // For an assignment, GitHub names the assignee as the actor.
    actor: userJson(world, assignee ?? actor),
    ...(assignee && { assignee: userJson(world, assignee), assigner: userJson(world, actor) }),
    label: label && { name: label.name, color: 'ededed' },
    issue: issueJson(world, issue),
  });
  list('/issues/events', (request) => repoOf(world, request).events.toReversed(), eventJson);
  list(
    '/issues/:number/events',
    (request) => repoOf(world, request).events.filter(({ issue }) => issue === issueOf(world, request)),
    (event) => ({ ...eventJson(event), issue: undefined, performed_via_github_app: null }),
  );
  list('/pulls/comments', (request) => latestFirst(all(request).flatMap(inline), (each) => each.updated_at));
  list('/pulls/:number/comments', (request) => inline(issueOf(world, request)));
  list('/pulls/:number/reviews', (request) => reviews(issueOf(world, request)));
  list(
    '/pulls/:number/reviews/:id/comments',
    (request) => inline(issueOf(world, request)).filter((each) => each.pull_request_review_id === id(request)),
    withoutLines,
  );
  app.get('/pulls/:number/reviews/:id', async (request) =>
    found(reviews(issueOf(world, request)).find((each) => each.id === id(request))),
  );
  app.get('/pulls/:number', async (request) => {
    found(issueOf(world, request).pull);
    return pullJson(world, issueOf(world, request));
  });
}
