import type { FastifyInstance } from 'fastify';
import { addComment } from '../changes.ts';
import { TOKEN_USER, timestamp } from '../model.ts';
import { commentJson, issueJson } from '../shapes/issue.ts';
import { invalid } from './api-error.ts';
import { bodyField, issueOf, type RouteContext } from './lookup.ts';
import { page, updatedSince } from './paging.ts';

const MAX_CHARACTERS = 65_536;

export function issueRoutes(app: FastifyInstance, { world, webhooks }: RouteContext): void {
  app.get('/issues/:number', async (request) => issueJson(world, issueOf(world, request)));

  app.get('/issues/:number/comments', async (request, reply) => {
    const comments = updatedSince(issueOf(world, request).comments, request);
    return page(comments, request, reply).map((comment) => commentJson(world, comment));
  });

  app.post('/issues/:number/comments', async (request, reply) => {
    const issue = issueOf(world, request);
    const body = bodyField(request, 'body');
    if (typeof body !== 'string' || !body.trim()) throw invalid('IssueComment', 'body', 'Body cannot be blank');
    if ([...body].length > MAX_CHARACTERS) {
      throw invalid('IssueComment', 'body', `Body is too long (maximum is ${MAX_CHARACTERS} characters)`);
    }
    const { comment, delivery } = addComment({ world, issue, by: TOKEN_USER, at: timestamp() }, body, 'api');
    // The API's answer does not wait for the webhook's.
    void webhooks.deliver(delivery);
    const json = commentJson(world, comment);
    return reply.code(201).header('location', json.url).send(json);
  });
}
