import type { FastifyInstance } from 'fastify';
import { ROLES, sameName, TOKEN_USER, type World } from '../model.ts';
import { userJson } from '../shapes/user.ts';
import { found } from './api-error.ts';
import { param, type RouteContext, repoOf } from './lookup.ts';
import { page } from './paging.ts';

/** A team that the token may not see answers 404, as one that does not exist. */
export function teamRoutes(app: FastifyInstance, world: World): void {
  app.get('/orgs/:org/teams/:team/members', async (request, reply) => {
    const members = found(world.teams.get(`${param(request, 'org')}/${param(request, 'team')}`.toLowerCase()));
    return page(members, request, reply).map((login) => userJson(world, login));
  });
}

export function collaboratorRoutes(app: FastifyInstance, { world }: RouteContext): void {
  app.get('/collaborators', async (request, reply) => {
    const named = Object.entries(repoOf(world, request).collaborators);
    const all = named.some(([login]) => sameName(login, TOKEN_USER))
      ? named
      : [[TOKEN_USER, 'admin'] as const, ...named];
    return page(all, request, reply).map(([login, role]) => {
      const [pull, triage, push, maintain, admin] = ROLES.map((_, rank) => rank <= ROLES.indexOf(role));
      return { ...userJson(world, login), role_name: role, permissions: { pull, triage, push, maintain, admin } };
    });
  });
}
