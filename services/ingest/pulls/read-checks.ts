import { z } from 'zod';
import type { FailedCheck } from '../../../libs/domain/inbox/ticket-events.ts';
import { idSchema, timeSchema } from '../payloads/objects.ts';
import { ifThere, type RepositoryReader } from '../read-github.ts';
import { failingStepTail } from './failing-step.ts';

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

/** A check run or a commit status. */
export interface Check extends FailedCheck {
  result: 'pending' | 'failed' | 'passed';
  endedAt: number;
  actionsJobId?: string;
}

/** A cancelled run was stopped by a person or a newer push, and says nothing about the code. */
export function isFailure(conclusion: string | null | undefined): boolean {
  return ['failure', 'error', 'timed_out', 'startup_failure'].includes(conclusion ?? '');
}

export async function readChecks(reader: RepositoryReader, sha: string): Promise<Check[]> {
  const runs = await ifThere(reader.all('/commits/{sha}/check-runs', runSchema, { sha }, 'check_runs'));
  const statuses = await ifThere(reader.all('/commits/{sha}/status', statusSchema, { sha }, 'statuses'));
  return [
    ...(runs ?? []).map(
      (run): Check => ({
        id: `run-${run.id}-${run.completed_at}`,
        name: run.name,
        url: run.html_url ?? run.details_url ?? undefined,
        details: [run.output?.title, run.output?.summary].filter(Boolean).join('\n').slice(0, LONGEST_SUMMARY),
        result: run.status !== 'completed' ? 'pending' : isFailure(run.conclusion) ? 'failed' : 'passed',
        endedAt: run.completed_at ?? 0,
        actionsJobId: run.app?.slug === 'github-actions' ? run.id : undefined,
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

/** A failure is still worth telling when its log has expired or cannot be fetched. */
export async function withLog(reader: RepositoryReader, check: Check, lines: number): Promise<FailedCheck> {
  if (!check.actionsJobId) return check;
  const answer = await reader.request(`/actions/jobs/${check.actionsJobId}/logs`).catch(() => undefined);
  const log: unknown = answer?.data instanceof ArrayBuffer ? Buffer.from(answer.data).toString() : answer?.data;
  return typeof log === 'string' && log ? { ...check, details: failingStepTail(log, lines) } : check;
}
