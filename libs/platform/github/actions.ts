import { z } from 'zod';
import type { Repository } from '../../domain/work-item.ts';
import { ifAllowed } from '../errors.ts';
import { readReply } from '../http.ts';
import { idSchema, timeSchema } from '../objects.ts';
import { type GitHubClient, PAGE_SIZE, REVALIDATED } from './client.ts';
import { type FailedStep, failingStepTail } from './job-log.ts';
import { github } from './platform.ts';

const LOG_TIMEOUT_MS = 60_000;

/** What a check run, a job and a step have in common. */
const workSchema = z.object({
  name: z.string(),
  status: z.string(),
  conclusion: z.string().nullish(),
  started_at: timeSchema.nullish(),
  completed_at: timeSchema.nullish(),
});

/** A job is a check run too, under the same id. */
export const jobSchema = workSchema.extend({ id: idSchema, html_url: z.string().nullish() });

const workflowRunSchema = z.object({
  id: idSchema,
  name: z.string().nullish(),
  path: z.string().nullish(),
  workflow_id: idSchema,
  check_suite_id: idSchema.nullish(),
  event: z.string(),
  head_branch: z.string().nullish(),
  head_sha: z.string(),
  status: z.string().nullish(),
  conclusion: z.string().nullish(),
  html_url: z.string(),
  run_attempt: z.number().default(1),
  created_at: timeSchema,
  run_started_at: timeSchema.nullish(),
  updated_at: timeSchema,
});
export type WorkflowRun = z.infer<typeof workflowRunSchema>;

/** Undefined when we may not read them. */
export function listWorkflowRuns(
  client: GitHubClient,
  repository: Repository,
  sha: string,
): Promise<WorkflowRun[] | undefined> {
  const parameters = { head_sha: sha, ...REVALIDATED };
  return ifAllowed(client.all(repository, '/actions/runs', workflowRunSchema, parameters, 'workflow_runs'));
}

/** A merge queue tests a pull request on a commit of its own. These are the runs of its latest turn there. */
export async function listQueueRuns(
  client: GitHubClient,
  pull: Repository & { number: number },
): Promise<WorkflowRun[]> {
  const parameters = { event: 'merge_group', per_page: PAGE_SIZE, ...REVALIDATED };
  const answer = await ifAllowed(client.get(pull, '/actions/runs', parameters));
  const newestFirst = answer ? client.entriesOf(answer, workflowRunSchema, 'workflow_runs') : [];
  const own = newestFirst.filter(
    ({ head_branch }) => /\/pr-(\d+)-\w+$/.exec(head_branch ?? '')?.[1] === `${pull.number}`,
  );
  return own.filter(({ head_sha }) => head_sha === own[0]?.head_sha);
}

/** Those of the run's latest attempt. */
export async function listJobs(
  client: GitHubClient,
  repository: Repository,
  run: WorkflowRun,
): Promise<z.infer<typeof jobSchema>[]> {
  return (
    (await ifAllowed(client.all(repository, `/actions/runs/${run.id}/jobs`, jobSchema, REVALIDATED, 'jobs'))) ?? []
  );
}

export async function readJobLog(
  client: GitHubClient,
  repository: Repository,
  jobId: string,
  lines: number,
): Promise<string> {
  const job = await ifAllowed(
    client.one(repository, `/actions/jobs/${jobId}`, z.object({ steps: z.array(workSchema).nullish() })),
  );
  const request = { parseSuccessResponseBody: false, signal: AbortSignal.timeout(LOG_TIMEOUT_MS) };
  const { data } = await client.get(repository, `/actions/jobs/${jobId}/logs`, { request });
  const step = failedStep(job?.steps ?? []);
  const tail = await failingStepTail(
    readReply(github.title, z.instanceof(ReadableStream<Uint8Array>), data),
    lines,
    step,
  );
  return step ? `Step: ${step.name}\n${tail}` : tail;
}

/** A step that failed under `continue-on-error` is concluded as a success. */
function failedStep(steps: z.infer<typeof workSchema>[]): FailedStep | undefined {
  const [first, ...later] = steps.filter(({ conclusion }) => conclusion === 'failure' || conclusion === 'cancelled');
  if (!first) return undefined;
  const endedAt = first.completed_at ?? Number.POSITIVE_INFINITY;
  const followers = later.filter(({ completed_at }) => completed_at === endedAt).length;
  return { name: first.name, startedAt: first.started_at ?? 0, endedAt, followers };
}
