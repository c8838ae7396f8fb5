import type { FastifyInstance } from 'fastify';
import { bodyField, type RouteContext } from './lookup.ts';

/** Answers the one query that the product asks: a pull request's closing references. */
export function graphqlRoute(app: FastifyInstance, { world }: RouteContext): void {
  app.post('/graphql', async (request) => {
    const { owner, repo, number } = bodyField(request, 'variables') as { owner: string; repo: string; number: number };
    const closes = world.repos.get(`${owner}/${repo}`.toLowerCase())?.issues.get(number)?.pull?.closes ?? [];
    const nodes = closes
      .map((ref) => ref.split('#'))
      .map(([nameWithOwner, issue]) => ({ number: Number(issue), repository: { nameWithOwner } }));
    return { data: { repository: { pullRequest: { closingIssuesReferences: { nodes } } } } };
  });
}
