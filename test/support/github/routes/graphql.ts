import type { FastifyInstance } from 'fastify';
import { bodyField, type RouteContext } from './lookup.ts';

/** Answers the product's two queries: a ticket's edits, and a pull request's closing references. Errors come with 200. */
export function graphqlRoute(app: FastifyInstance, { world }: RouteContext): void {
  app.post('/graphql', async (request) => {
    const { owner, repo, number } = bodyField(request, 'variables') as { owner: string; repo: string; number: number };
    const ticket = world.repos.get(`${owner}/${repo}`.toLowerCase())?.issues.get(number);
    const field = String(bodyField(request, 'query')).includes('userContentEdits')
      ? 'issueOrPullRequest'
      : 'pullRequest';
    const path = ['repository', field];
    if (!ticket || (field === 'pullRequest' && !ticket.pull)) {
      const message = `Could not resolve to an issue or pull request with the number of ${number}.`;
      return { data: { repository: { [field]: null } }, errors: [{ type: 'NOT_FOUND', path, message }] };
    }
    if (field === 'issueOrPullRequest') {
      const nodes = (ticket.revisions ?? []).map((revision) => ({ deletedAt: null, ...revision }));
      const edits = { lastEditedAt: nodes[0]?.editedAt ?? null, userContentEdits: { nodes } };
      return { data: { repository: { issueOrPullRequest: { createdAt: ticket.createdAt, ...edits } } } };
    }
    // An issue in a repository that does not exist here stands for one that the token may not see.
    const nodes = (ticket.pull?.closes ?? [])
      .map((ref) => ref.split('#'))
      .map(([nameWithOwner, issue]) =>
        world.repos.has(nameWithOwner.toLowerCase()) ? { number: Number(issue), repository: { nameWithOwner } } : null,
      );
    const errors = nodes.flatMap((node, index) =>
      node ? [] : { type: 'FORBIDDEN', path: [...path, 'closingIssuesReferences', 'nodes', index], message: 'Hidden' },
    );
    const data = { repository: { pullRequest: { closingIssuesReferences: { nodes } } } };
    return errors.length > 0 ? { data, errors } : { data };
  });
}
