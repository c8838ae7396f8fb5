import type { FastifyError, FastifyInstance } from 'fastify';
import { sameName, TOKEN_USER } from '../model.ts';
import { repositoryJson } from '../shapes/repository.ts';
import { profileJson } from '../shapes/user.ts';
import { ApiError, errorJson } from './api-error.ts';
import { authoringRoutes, uploadRoutes } from './authoring.ts';
import { checkRoutes, storageRoute } from './checks.ts';
import { contentRoutes } from './contents.ts';
import { graphqlRoute } from './graphql.ts';
import { issueRoutes } from './issues.ts';
import { labelRoutes } from './labels.ts';
import { listingRoutes } from './listings.ts';
import { nameInPath, type RouteContext, repoOf } from './lookup.ts';
import { repositoryIds } from './paging.ts';
import { collaboratorRoutes, teamRoutes } from './people.ts';
import { reactionRoutes } from './reactions.ts';

const REPOSITORY_ROUTES = [
  authoringRoutes,
  issueRoutes,
  listingRoutes,
  checkRoutes,
  reactionRoutes,
  contentRoutes,
  labelRoutes,
  collaboratorRoutes,
];

export function installApi(app: FastifyInstance, context: RouteContext, token: string): void {
  app.setNotFoundHandler((_request, reply) => reply.code(404).send(errorJson(404, 'Not Found')));
  app.setErrorHandler<FastifyError | ApiError>((error, _request, reply) => {
    const status = error.statusCode ?? 500;
    reply.code(status).send(errorJson(status, error.message, error instanceof ApiError ? error.errors : undefined));
  });
  app.addHook('onRequest', async ({ url, headers: { authorization } }) => {
    if (url.startsWith('/storage/')) return;
    if (!authorization) throw new ApiError(401, 'Requires authentication');
    if (/^(?:token|bearer) (.+)$/i.exec(authorization)?.[1] !== token) throw new ApiError(401, 'Bad credentials');
  });

  graphqlRoute(app, context);
  storageRoute(app, context);
  teamRoutes(app, context.world);
  uploadRoutes(app, context);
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
    repositoryIds.set(request, repo.id);
    const below = request.url.replace(/^\/(repos\/[^/]+|repositories)\/[^/?]+/, '');
    if ([...world.denied].some((path) => path.test(below)))
      throw new ApiError(403, 'Resource not accessible by personal access token');
    const moved = repo.transferred.get(Number(/^\/issues\/(\d+)/.exec(below)?.[1]));
    if (!moved && (!name || sameName(name, repo.fullName))) return;
    const url = `${world.url}/repositories/${(moved?.repo ?? repo).id}${moved ? below.replace(/\d+/, String(moved.number)) : below}`;
    // A client may turn a POST into a GET when it follows a 301. After a rename writes get 307, which spares them that.
    const status = moved || ['GET', 'HEAD'].includes(request.method) ? 301 : 307;
    return reply
      .code(status)
      .header('location', url)
      .send({ ...errorJson(status, 'Moved Permanently'), url });
  });

  app.get('/', async (request) => repositoryJson(world, repoOf(world, request)));
  for (const routes of REPOSITORY_ROUTES) routes(app, context);
}
