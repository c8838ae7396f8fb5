import type { FastifyInstance } from 'fastify';
import type { Comment, Issue, LastEdit, World } from '../model.ts';
import { userJson } from '../shapes/user.ts';
import { changeDraft } from './authoring.ts';
import { bodyField, type RouteContext } from './lookup.ts';

interface Variables {
  owner: string;
  repo: string;
  number: number;
  ids?: string[];
}

/** Answers the product's queries: closing references, a description's revisions, and last edits. Errors come with 200. */
export function graphqlRoute(app: FastifyInstance, { world }: RouteContext): void {
  app.post('/graphql', async (request) => {
    const { owner, repo, number, ids } = bodyField(request, 'variables') as Variables;
    const query = String(bodyField(request, 'query'));
    const changed = changeDraft(world, query, Object(bodyField(request, 'variables')).id);
    if (changed) return changed;
    const errors: object[] = [];
    function missing(type: string, ...path: (string | number)[]): null {
      errors.push({ type, path, message: `Could not resolve ${path.join('.')}.` });
      return null;
    }

    const ticket = world.repos.get(`${owner}/${repo}`.toLowerCase())?.issues.get(number);
    const field = query.includes('issueOrPullRequest') ? 'issueOrPullRequest' : 'pullRequest';
    let found: object | null;
    if (!ticket || (field === 'pullRequest' && !ticket.pull)) found = missing('NOT_FOUND', 'repository', field);
    else if (ids) found = lastEditJson(world, ticket.lastEdit);
    else if (field === 'issueOrPullRequest') found = historyJson(ticket);
    else {
      // An issue in a repository that does not exist here stands for one that the token may not see.
      const nodes = (ticket.pull?.closes ?? []).map((ref, index) => {
        const [nameWithOwner, issue] = ref.split('#');
        return world.repos.has(nameWithOwner.toLowerCase())
          ? { number: Number(issue), repository: { nameWithOwner } }
          : missing('FORBIDDEN', 'repository', field, 'closingIssuesReferences', 'nodes', index);
      });
      found = { closingIssuesReferences: { nodes } };
    }
    const nodes = ids?.map((id, index) => {
      const remark = remarksIn(world).find(({ nodeId }) => nodeId === id);
      if (remark && query.includes('userContentEdits')) {
        const revisions = (remark.revisions ?? []).map(({ by, diff }) => ({
          diff,
          deletedAt: null,
          editor: lastEditJson(world, { by, at: '' }).editor,
        }));
        return { userContentEdits: { nodes: revisions } };
      }
      return remark ? lastEditJson(world, remark.lastEdit) : missing('NOT_FOUND', 'nodes', index);
    });
    return { data: { repository: { [field]: found }, nodes }, ...(errors.length > 0 && { errors }) };
  });
}

function historyJson({ createdAt, revisions = [] }: Issue) {
  const nodes = revisions.map((revision) => ({ deletedAt: null, ...revision }));
  return { createdAt, lastEditedAt: nodes[0]?.editedAt ?? null, userContentEdits: { nodes } };
}

/** GraphQL drops a bot's `[bot]`. */
function lastEditJson(world: World, edit: LastEdit | undefined) {
  if (!edit) return { lastEditedAt: null, editor: null };
  const { login, id, type } = userJson(world, edit.by);
  const editor = type === 'Bot' ? { login: login.replace('[bot]', '') } : { login, databaseId: id };
  return { lastEditedAt: edit.at, editor };
}

function remarksIn(world: World): { nodeId: string; lastEdit?: LastEdit; revisions?: Comment['revisions'] }[] {
  return [...world.repos.values()]
    .flatMap(({ issues }) => [...issues.values()])
    .flatMap(({ comments, pull }) => [
      ...comments,
      ...(pull?.reviews ?? []).flatMap((review) => [
        review,
        ...review.inline.map(({ nodeId, said: { editedAt, editedBy = review.author } }) => ({
          nodeId,
          lastEdit: editedAt ? { at: editedAt, by: editedBy } : undefined,
        })),
      ]),
    ]);
}
