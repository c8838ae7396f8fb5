import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Identity } from '../model.ts';
import { REACTIONS, reactionJson } from '../shapes/reaction.ts';
import { found, invalid } from './api-error.ts';
import { bodyField, issueOf, param, type RouteContext, repoOf } from './lookup.ts';

export function reactionRoutes(app: FastifyInstance, { world }: RouteContext): void {
  const id = (request: FastifyRequest): number => Number(param(request, 'commentId'));
  const subjects: Record<string, (request: FastifyRequest) => (Identity & { reactions: string[] }) | undefined> = {
    '/issues/:number': (request) => issueOf(world, request),
    '/issues/comments/:commentId': (request) => repoOf(world, request).issueComments.get(id(request)),
    '/pulls/comments/:commentId': (request) =>
      repoOf(world, request).reviewComments.get(id(request)) ??
      [...repoOf(world, request).issues.values()]
        .flatMap(({ pull }) => pull?.reviews.flatMap(({ inline }) => inline) ?? [])
        .find((part) => part.id === id(request)),
  };

  for (const [path, subjectOf] of Object.entries(subjects)) {
    app.post(`${path}/reactions`, async (request, reply) => {
      const subject = found(subjectOf(request));
      const content = REACTIONS.find((known) => known === bodyField(request, 'content'));
      if (!content) throw invalid('Reaction', 'content', `content must be one of ${REACTIONS.join(', ')}`);
      const isNew = !subject.reactions.includes(content);
      if (isNew) subject.reactions.push(content);
      return reply.code(isNew ? 201 : 200).send(reactionJson(world, subject, content));
    });
  }
}
