import { z } from 'zod';
import type { Repository } from '../../domain/work-item.ts';
import type { Check } from '../code-host.ts';
import { GATE_CONTEXT } from '../code-host.ts';
import { ifAllowed } from '../errors.ts';
import { idSchema, timeSchema } from '../objects.ts';
import { jobSchema, listJobs, listWorkflowRuns, readJobLog, type WorkflowRun } from './actions.ts';
import { type GitHubClient, REVALIDATED } from './client.ts';
import { isFailure, standingOf } from './conclusions.ts';

const LONGEST_SUMMARY = 1000;
const ACTIONS = 'github-actions';
/** How soon after a job's failure its matrix has been cancelled. */
const FAIL_FAST_MS = 120_000;

const appSchema = z.object({ slug: z.string().optional(), name: z.string().optional() }).nullish();

const checkRunSchema = jobSchema.extend({
  details_url: z.string().nullish(),
  output: z.object({ title: z.string().nullish(), summary: z.string().nullish() }).nullish(),
  check_suite: z.object({ id: idSchema }).nullish(),
  app: appSchema,
});
type CheckRun = z.infer<typeof checkRunSchema>;

const suiteSchema = z.object({
  id: idSchema,
  status: z.string().nullish(),
  conclusion: z.string().nullish(),
  updated_at: timeSchema.nullish(),
  latest_check_runs_count: z.number().optional(),
  app: appSchema,
});

const statusSchema = z.object({
  id: idSchema,
  context: z.string(),
  state: z.string(),
  target_url: z.string().nullish(),
  description: z.string().nullish(),
  updated_at: timeSchema.nullish(),
});

/**
 * The latest word on a commit, from each source that we may read. `status` names one that we may not. Workflow runs
 * come first, so that the jobs are never older than their run.
 */
export async function readCommitChecks(client: GitHubClient, repository: Repository, sha: string): Promise<Check[]> {
  const list = <Value>(what: string, schema: z.ZodType<Value>, field: string): Promise<Value[] | undefined> =>
    ifAllowed(client.all(repository, `/commits/{sha}/${what}`, schema, { sha, ...REVALIDATED }, field));
  const workflowRuns = (await listWorkflowRuns(client, repository, sha)) ?? [];
  const checkRuns = await list('check-runs', checkRunSchema, 'check_runs');
  const suites = (checkRuns && (await list('check-suites', suiteSchema, 'check_suites'))) ?? [];
  const statuses = ((await list('status', statusSchema, 'statuses')) ?? []).filter(
    ({ context }) => context !== GATE_CONTEXT,
  );

  const checks: Check[] = [];
  // Editing a pull request, for one, runs a workflow again on the same commit, and the earlier run stays listed.
  for (const run of latestOfEach(workflowRuns, (each) => `${each.workflow_id} ${each.event} ${each.head_branch}`)) {
    const jobs = checkRuns?.filter(({ check_suite }) => check_suite?.id === run.check_suite_id);
    checks.push(...(await workflowChecks(client, repository, run, jobs)));
  }
  const known = new Set(workflowRuns.map(({ check_suite_id }) => check_suite_id));
  const others = (checkRuns ?? []).filter(({ check_suite }) => !check_suite || !known.has(check_suite.id));
  const otherRuns = latestOfEach(others, ({ app, name }) => `${app?.slug} ${name}`);
  const emptySuites = suites.filter((suite) => !known.has(suite.id) && suite.latest_check_runs_count === 0);
  return [
    ...checks,
    ...withoutCasualties(otherRuns).map((run) => fromCheckRun(client, repository, run)),
    // Every App gets a suite for every commit, and most stay queued for good.
    ...emptySuites.flatMap(({ id, app, updated_at, ...suite }) =>
      isFailure(suite.conclusion) && suite.conclusion !== 'cancelled'
        ? { ...standingOf(suite), id: `suite-${id}-${updated_at}`, name: app?.name ?? 'A suite', at: updated_at ?? 0 }
        : [],
    ),
    ...statuses.map(
      (status): Check => ({
        id: `status-${status.id}`,
        name: status.context,
        url: status.target_url ?? undefined,
        details: status.description?.slice(0, LONGEST_SUMMARY),
        result: status.state === 'pending' ? 'pending' : isFailure(status.state) ? 'failed' : 'passed',
        at: status.updated_at ?? 0,
      }),
    ),
  ];
}

/** A workflow run's jobs, and the run itself when they do not account for how it stands. Without `known`, it asks for them. */
export async function workflowChecks(
  client: GitHubClient,
  repository: Repository,
  run: WorkflowRun,
  known?: CheckRun[],
): Promise<Check[]> {
  const standing = standingOf(run);
  const listed = known ?? (await listJobs(client, repository, run)).map((job) => ({ ...job, app: { slug: ACTIONS } }));
  // Until a re-run has made its own jobs, those of the attempt before are the latest.
  const isRerun = ({ conclusion, completed_at }: CheckRun): boolean =>
    run.run_attempt > 1 &&
    standing.result === 'pending' &&
    isFailure(conclusion) &&
    (completed_at ?? 0) <= (run.run_started_at ?? 0);
  const jobs = withoutCasualties(listed.filter((job) => !isRerun(job))).map((job) =>
    fromCheckRun(client, repository, job),
  );
  if (standing.result === 'passed' || jobs.some(({ result }) => result === standing.result || result === 'pending'))
    return jobs;
  const hasNotStarted = listed.length === 0 && run.conclusion === 'failure';
  const own = hasNotStarted ? standingOf({ ...run, conclusion: 'startup_failure' }) : standing;
  const name = run.name ?? run.path ?? 'A workflow';
  return [
    ...jobs,
    { ...own, id: `workflow-${run.id}-${run.run_attempt}`, name, url: run.html_url, at: run.updated_at },
  ];
}

function fromCheckRun(client: GitHubClient, repository: Repository, run: CheckRun): Check {
  const standing = standingOf(run);
  const summary = [run.output?.title, run.output?.summary].filter(Boolean).join('\n').slice(0, LONGEST_SUMMARY);
  const hasLog = run.app?.slug === ACTIONS && !standing.isObstacle;
  return {
    ...standing,
    id: `run-${run.id}-${run.completed_at}`,
    name: run.name,
    url: run.html_url ?? run.details_url ?? undefined,
    details: [standing.details, summary].filter(Boolean).join('\n'),
    at: run.completed_at ?? run.started_at ?? Date.now(),
    readLog: hasLog ? (lines) => readJobLog(client, repository, run.id, lines) : undefined,
  };
}

/** When one job of a matrix fails, GitHub cancels the others, which says nothing about them. */
function withoutCasualties(jobs: CheckRun[]): CheckRun[] {
  const matrixOf = ({ name }: CheckRun): string | undefined => /^(.+?) \(.*\)$/.exec(name)?.[1];
  const failed = jobs.filter((job) => job.conclusion === 'failure' && matrixOf(job));
  const isCasualty = (job: CheckRun): boolean =>
    failed.some((cause) => {
      const later = (job.completed_at ?? 0) - (cause.completed_at ?? 0);
      return matrixOf(cause) === matrixOf(job) && later >= 0 && later < FAIL_FAST_MS;
    });
  return jobs.filter((job) => job.conclusion !== 'cancelled' || !isCasualty(job));
}

/** Ids grow. */
function latestOfEach<Run extends { id: string }>(runs: Run[], keyOf: (run: Run) => string): Run[] {
  const oldestFirst = runs.toSorted((a, b) => Number(a.id) - Number(b.id));
  return [...new Map(oldestFirst.map((run) => [keyOf(run), run])).values()];
}
