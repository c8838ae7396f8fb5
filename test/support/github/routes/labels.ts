import type { FastifyInstance } from 'fastify';
import { addLabel, removeLabel } from '../changes.ts';
import { type Issue, sameName, TOKEN_USER, timestamp } from '../model.ts';
import { labelJson } from '../shapes/issue.ts';
import { found } from './api-error.ts';
import { bodyField, issueOf, param, type RouteContext } from './lookup.ts';

export function labelRoutes(app: FastifyInstance, { world, webhooks }: RouteContext): void {
  const act = (issue: Issue) => ({ world, issue, by: TOKEN_USER, at: timestamp() });
  const listed = ({ repo, labels }: Issue) => labels.map((label) => labelJson(world, repo, label));

  app.get('/issues/:number/labels', async (request) => listed(issueOf(world, request)));

  app.post('/issues/:number/labels', async (request) => {
    const issue = issueOf(world, request);
    for (const name of bodyField(request, 'labels') as string[]) void webhooks.deliver(addLabel(act(issue), name));
    return listed(issue);
  });

  app.delete('/issues/:number/labels/:label', async (request) => {
    const issue = issueOf(world, request);
    const { name } = found(issue.labels.find((label) => sameName(label.name, param(request, 'label') ?? '')));
    void webhooks.deliver(removeLabel(act(issue), name));
    return listed(issue);
  });
}
