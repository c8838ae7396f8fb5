import { z } from 'zod';
import type { Repository } from '../../domain/work-item.ts';
import type { Check } from '../code-host.ts';
import { ifThere } from '../errors.ts';
import { idSchema, timeSchema } from '../objects.ts';
import { type GitHubClient, REVALIDATED } from './client.ts';

const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+Z ?/;
const LONGEST_LINE = 400;
const LONGEST_SUMMARY = 1000;

const runSchema = z.object({
  id: idSchema,
  name: z.string(),
  status: z.string(),
  conclusion: z.string().nullish(),
  html_url: z.string().nullish(),
  details_url: z.string().nullish(),
  completed_at: timeSchema.nullish(),
  output: z.object({ title: z.string().nullish(), summary: z.string().nullish() }).nullish(),
  app: z.object({ slug: z.string().optional() }).nullish(),
});

const statusSchema = z.object({
  id: idSchema,
  context: z.string(),
  state: z.string(),
  target_url: z.string().nullish(),
  description: z.string().nullish(),
  updated_at: timeSchema.nullish(),
});

/** A cancelled run was stopped by a person or a newer push, and says nothing about the code. */
export function isFailure(conclusion: string | null | undefined): boolean {
  return ['failure', 'error', 'timed_out', 'startup_failure'].includes(conclusion ?? '');
}

export async function readChecks(client: GitHubClient, repository: Repository, sha: string): Promise<Check[]> {
  const runs = await ifThere(
    client.all(repository, '/commits/{sha}/check-runs', runSchema, { sha, ...REVALIDATED }, 'check_runs'),
  );
  const statuses = await ifThere(
    client.all(repository, '/commits/{sha}/status', statusSchema, { sha, ...REVALIDATED }, 'statuses'),
  );
  return [
    ...(runs ?? []).map(
      (run): Check => ({
        id: `run-${run.id}-${run.completed_at}`,
        name: run.name,
        url: run.html_url ?? run.details_url ?? undefined,
        details: [run.output?.title, run.output?.summary].filter(Boolean).join('\n').slice(0, LONGEST_SUMMARY),
        result: run.status !== 'completed' ? 'pending' : isFailure(run.conclusion) ? 'failed' : 'passed',
        endedAt: run.completed_at ?? 0,
        readLog: run.app?.slug === 'github-actions' ? (lines) => readLog(client, repository, run.id, lines) : undefined,
      }),
    ),
    ...(statuses ?? []).map(
      (status): Check => ({
        id: `status-${status.id}`,
        name: status.context,
        url: status.target_url ?? undefined,
        details: status.description?.slice(0, LONGEST_SUMMARY),
        result: status.state === 'pending' ? 'pending' : isFailure(status.state) ? 'failed' : 'passed',
        endedAt: status.updated_at ?? 0,
      }),
    ),
  ];
}

async function readLog(
  client: GitHubClient,
  repository: Repository,
  jobId: string,
  lines: number,
): Promise<string | undefined> {
  const { data } = await client.get(repository, `/actions/jobs/${jobId}/logs`);
  const log: unknown = data instanceof ArrayBuffer ? new TextDecoder().decode(data) : data;
  return typeof log === 'string' && log ? failingStepTail(log, lines) : undefined;
}

/** The last lines of the step that failed. A job's log goes on after it, with the clean-up steps. */
function failingStepTail(log: string, count: number): string {
  const lines = log
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => line.replace(TIMESTAMP, ''));
  const exit = lines.findIndex((line) => line.startsWith('##[error]Process completed with exit code'));
  const last = exit >= 0 ? exit : lines.findLastIndex((line) => line.startsWith('##[error]'));
  const upToFailure = last >= 0 ? lines.slice(0, last + 1) : lines;
  const first = upToFailure.findLastIndex((line) => line.startsWith('##[group]Run '));
  return upToFailure
    .slice(Math.max(first, 0))
    .filter((line) => !line.startsWith('##[endgroup]'))
    .slice(-count)
    .map((line) => line.replace(/^##\[group\]/, '').slice(0, LONGEST_LINE))
    .join('\n');
}
