import { Readable } from 'node:stream';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { ACTIONS, type Repo, TOKEN_USER, timestamp } from '../model.ts';
import { checkRunJson, jobJson, statusJson, suiteJson, workflowRunJson } from '../shapes/checks.ts';
import { repositoryJson } from '../shapes/repository.ts';
import { userJson } from '../shapes/user.ts';
import { ApiError, found } from './api-error.ts';
import { param, type RouteContext, repoOf } from './lookup.ts';
import { page } from './paging.ts';

/** Newest first. A suite that a later run has replaced stays listed. */
const suitesIn = (repo: Repo) =>
  [...repo.issues.values()]
    .flatMap((issue) => (issue.pull?.suites ?? []).map((suite) => ({ issue, suite })))
    .sort((a, b) => b.suite.id - a.suite.id);
const checksIn = (repo: Repo) =>
  suitesIn(repo).flatMap((each) => each.suite.checks.map((check) => ({ ...each, check })));

/** Checks, commit statuses, Actions, and what a branch requires of them. */
export function checkRoutes(app: FastifyInstance, { world }: RouteContext): void {
  const wrapped = <T>(
    path: string,
    field: string,
    items: (request: FastifyRequest) => T[],
    json: (item: T) => object,
  ) =>
    app.get(path, async (request, reply) => {
      const all = items(request);
      return { total_count: all.length, [field]: page(all, request, reply).map(json) };
    });
  const id = (request: FastifyRequest) => Number(param(request, 'id'));
  const jobOf = (request: FastifyRequest) =>
    found(
      checksIn(repoOf(world, request)).find(({ suite, check }) => suite.app === ACTIONS && check.id === id(request)),
    );

  wrapped(
    '/commits/:sha/check-runs',
    'check_runs',
    (request) => checksIn(repoOf(world, request)).filter(({ suite }) => suite.sha === param(request, 'sha')),
    ({ issue, suite, check }) => checkRunJson(world, issue, suite, check),
  );
  wrapped(
    '/commits/:sha/check-suites',
    'check_suites',
    (request) => suitesIn(repoOf(world, request)).filter(({ suite }) => suite.sha === param(request, 'sha')),
    ({ issue, suite }) => suiteJson(world, issue, suite),
  );
  wrapped(
    '/actions/runs',
    'workflow_runs',
    (request) => {
      const { head_sha: sha, event } = request.query as Record<string, string>;
      return suitesIn(repoOf(world, request)).filter(
        ({ suite }) =>
          suite.app === ACTIONS && suite.sha === (sha ?? suite.sha) && suite.event === (event ?? suite.event),
      );
    },
    ({ issue, suite }) => workflowRunJson(world, issue, suite),
  );
  wrapped(
    '/actions/runs/:id/jobs',
    'jobs',
    (request) => checksIn(repoOf(world, request)).filter(({ suite }) => suite.runId === id(request)),
    ({ issue, suite, check }) => jobJson(world, issue, suite, check),
  );
  app.get('/actions/jobs/:id', async (request) => {
    const { issue, suite, check } = jobOf(request);
    return jobJson(world, issue, suite, check);
  });
  app.get('/actions/jobs/:id/logs', async (request, reply) => {
    found(jobOf(request).check.log);
    return reply.redirect(`${world.url}/storage/logs/${id(request)}`, 302);
  });

  app.get('/commits/:sha/status', async (request, reply) => {
    const [sha, repo] = [param(request, 'sha'), repoOf(world, request)];
    const statuses = [...repo.issues.values()].flatMap(
      ({ pull }) => pull?.statuses.filter((each) => each.sha === sha) ?? [],
    );
    const repository = repositoryJson(world, repo);
    const url = `${repository.url}/commits/${sha}`;
    const state = statuses.find((each) => each.state !== 'success')?.state ?? (statuses[0] ? 'success' : 'pending');
    const listed = { total_count: statuses.length, statuses: page(statuses, request, reply).map(statusJson) };
    return { state, sha, repository, commit_url: url, url: `${url}/status`, ...listed };
  });

  app.post('/statuses/:sha', async (request, reply) => {
    const sha = param(request, 'sha');
    const { state, context = 'default', description = '' } = request.body as Record<string, string>;
    const pull = [...repoOf(world, request).issues.values()].find(
      ({ pull }) => pull?.sha === sha || pull?.statuses.some((each) => each.sha === sha),
    )?.pull;
    if (!['error', 'failure', 'pending', 'success'].includes(state) || description.length > 140)
      throw new ApiError(422, 'Validation Failed');
    const status = { ...world.newIdentity('SC'), context, state, description, sha, at: timestamp() };
    if (pull) pull.statuses = [...pull.statuses.filter((each) => each.context !== context || each.sha !== sha), status];
    return reply.code(201).send({ ...statusJson(status), creator: userJson(world, TOKEN_USER) });
  });
  app.get('/branches/:branch', async (request) => {
    const contexts = repoOf(world, request).required.byProtection;
    const protection = { enabled: contexts.length > 0, required_status_checks: { contexts, checks: [] } };
    return { name: param(request, 'branch'), protected: protection.enabled, protection };
  });
  app.get('/rules/branches/:branch', async (request) => {
    const required_status_checks = repoOf(world, request).required.byRuleset.map((context) => ({ context }));
    const parameters = { required_status_checks, strict_required_status_checks_policy: false };
    return [{ type: 'deletion' }, { type: 'required_status_checks', parameters }];
  });
}

/** Where a log's redirect leads. It needs no token. */
export function storageRoute(app: FastifyInstance, { world }: RouteContext): void {
  app.get('/storage/logs/:id', async (request, reply) => {
    const checks = [...world.repos.values()].flatMap(checksIn);
    const log = found(checks.find(({ check }) => check.id === Number(param(request, 'id')))?.check.log);
    return reply.type('text/plain').send(Readable.from(typeof log === 'string' ? ['\uFEFF', log] : log()));
  });
}
