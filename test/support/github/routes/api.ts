import type { FastifyError, FastifyInstance } from 'fastify';
import { sameName, TOKEN_USER } from '../model.ts';
import { repositoryJson } from '../shapes/repository.ts';
import { profileJson } from '../shapes/user.ts';
import { ApiError, errorJson } from './api-error.ts';
import { contentRoutes } from './contents.ts';
import { graphqlRoute } from './graphql.ts';
import { issueRoutes } from './issues.ts';
import { labelRoutes } from './labels.ts';
import { listingRoutes } from './listings.ts';
import { nameInPath, type RouteContext, repoOf } from './lookup.ts';
import { reactionRoutes } from './reactions.ts';

const REPOSITORY_ROUTES = [issueRoutes, listingRoutes, reactionRoutes, contentRoutes, labelRoutes];

export function installApi(app: FastifyInstance, context: RouteContext, token: string): void {
  app.setNotFoundHandler((_request, reply) => reply.code(404).send(errorJson(404, 'Not Found')));
  app.setErrorHandler<FastifyError | ApiError>((error, _request, reply) => {
    const status = error.statusCode ?? 500;
    reply.code(status).send(errorJson(status, error.message, error instanceof ApiError ? error.errors : undefined));
  });
  app.addHook('onRequest', async ({ headers: { authorization } }) => {
    if (!authorization) throw new ApiError(401, 'Requires authentication');
    if (/^(?:token|bearer) (.+)$/i.exec(authorization)?.[1] !== token) throw new ApiError(401, 'Bad credentials');
  });

  graphqlRoute(app, context);
  app.get('/user', async () => profileJson(context.world, TOKEN_USER));
  app.get<{ Params: { login: string } }>('/users/:login', async ({ params: { login } }) => {
    if (sameName(login, 'no-such-user')) throw new ApiError(404, 'Not Found');
    return profileJson(context.world, login);
  });
  for (const prefix of ['/repos/:owner/:name', '/repositories/:repoId']) {
    app.register(async (scope) => repositoryRoutes(scope, context), { prefix });
  }
}

function repositoryRoutes(app: FastifyInstance, context: RouteContext): void {
  const { world } = context;
  app.addHook('preHandler', async (request, reply) => {
    const repo = repoOf(world, request);
    const name = nameInPath(request);
    if (!name || sameName(name, repo.fullName)) return;
    const url = world.url + request.url.replace(/^\/repos\/[^/]+\/[^/?]+/, `/repositories/${repo.id}`);
    // A client may turn a POST into a GET when it follows a 301, so writes get 307.
    const status = ['GET', 'HEAD'].includes(request.method) ? 301 : 307;
    return reply
      .code(status)
      .header('location', url)
      .send({ ...errorJson(status, 'Moved Permanently'), url });
  });

  app.get('/', async (request) => repositoryJson(world, repoOf(world, request)));
  for (const routes of REPOSITORY_ROUTES) routes(app, context);
}
