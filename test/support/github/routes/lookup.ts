import type { FastifyRequest } from 'fastify';
import type { Issue, Repo, World } from '../model.ts';
import type { Webhooks } from '../webhooks.ts';
import { found } from './api-error.ts';

export interface RouteContext {
  world: World;
  webhooks: Webhooks;
}

export function param(request: FastifyRequest, name: string): string | undefined {
  return (request.params as Record<string, string>)[name];
}

/** The owner/name in the path; undefined under /repositories/:repoId. */
export function nameInPath(request: FastifyRequest): string | undefined {
  const owner = param(request, 'owner');
  return owner && `${owner}/${param(request, 'name')}`;
}

export function repoOf(world: World, request: FastifyRequest): Repo {
  const name = nameInPath(request);
  if (name) return found(world.repos.get(name.toLowerCase()));
  return found([...world.repos.values()].find(({ id }) => String(id) === param(request, 'repoId')));
}

export function issueOf(world: World, request: FastifyRequest): Issue {
  return found(repoOf(world, request).issues.get(Number(param(request, 'number'))));
}

export function bodyField(request: FastifyRequest, name: string): unknown {
  return (request.body as Record<string, unknown> | null | undefined)?.[name];
}
