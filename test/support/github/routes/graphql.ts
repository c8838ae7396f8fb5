import type { FastifyInstance } from 'fastify';
import { bodyField, type RouteContext } from './lookup.ts';

/** Answers the product's two queries: a ticket's edits, and a pull request's closing references. */
export function graphqlRoute(app: FastifyInstance, { world }: RouteContext): void {
  app.post('/graphql', async (request) => {
    const { owner, repo, number } = bodyField(request, 'variables') as { owner: string; repo: string; number: number };
    const ticket = world.repos.get(`${owner}/${repo}`.toLowerCase())?.issues.get(number);
    if (String(bodyField(request, 'query')).includes('userContentEdits')) {
      const nodes = ticket?.revisions ?? [];
      const edits = { lastEditedAt: nodes[0]?.editedAt ?? null, userContentEdits: { nodes } };
      return { data: { repository: { issueOrPullRequest: ticket && { createdAt: ticket.createdAt, ...edits } } } };
    }
    const closes = ticket?.pull?.closes ?? [];
    const nodes = closes
      .map((ref) => ref.split('#'))
      .map(([nameWithOwner, issue]) => ({ number: Number(issue), repository: { nameWithOwner } }));
    return { data: { repository: { pullRequest: { closingIssuesReferences: { nodes } } } } };
  });
}
