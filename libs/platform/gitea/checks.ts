import picomatch from 'picomatch';
import { z } from 'zod';
import type { Repository } from '../../domain/work-item.ts';
import { type Check, GATE_CONTEXT, type SeenPull } from '../code-host.ts';
import { ifAllowed, requestError } from '../errors.ts';
import { eachLogLine } from '../job-log.ts';
import { idSchema, textSchema, timeSchema } from '../objects.ts';
import { isPastReporting, notReported } from '../obstacles.ts';
import type { GiteaApi } from './api.ts';
import { pathOf } from './objects.ts';
import { gitea } from './platform.ts';

const LONGEST_SUMMARY = 1000;
/** Gitea merges past these alone, so one that it adds later counts as a failure. */
const PASSING = ['success', 'warning', 'skipped'];
/** Gitea Actions gives a job's address without the host. */
const JOB_PATH = /^\/.*(\/actions\/runs\/\d+\/jobs\/\d+)$/;
/** How the runner ends a step that failed. The clean-up follows. */
const STEP_FAILED = /Failure - Main |^::error::Process completed/;
const FAILURE_MARKS = ['Failure - Main ', '::error::Process completed'];

const statusSchema = z.object({
  /** Counts within its commit. */
  id: idSchema,
  context: z.string(),
  status: z.string(),
  target_url: textSchema,
  description: textSchema,
  updated_at: timeSchema,
});
const branchSchema = z.object({
  enable_status_check: z.boolean(),
  status_check_contexts: z.array(z.string()).nullish(),
});
const workSchema = z.object({ id: idSchema, html_url: z.string() });

export function isFailure(state: string): boolean {
  return state !== 'pending' && !PASSING.includes(state);
}

/** Every CI reports by commit status, Gitea Actions too. */
export async function readChecks(api: GiteaApi, pull: SeenPull): Promise<Check[]> {
  const { item, sha } = pull;
  if (!sha) return [];
  const listed = await api.all(`${pathOf(item)}/commits/${sha}/status`, statusSchema, {}, 'statuses');
  const statuses = listed.filter(({ context }) => context !== GATE_CONTEXT);
  const checks = statuses.map(({ id, context, status, target_url: url, description, updated_at }): Check => {
    const job = JOB_PATH.exec(url)?.[1];
    return {
      id: `status-${sha.slice(0, 12)}-${id}`,
      name: context,
      url: job ? new URL(url, item.url).href : url || undefined,
      details: description.slice(0, LONGEST_SUMMARY),
      result: status === 'pending' ? 'pending' : isFailure(status) ? 'failed' : 'passed',
      verdict: job && description === 'Has been cancelled' ? 'Cancelled' : undefined,
      at: updated_at,
      readLog: job ? (lines) => readJobLog(api, item, sha, job, lines) : undefined,
    };
  });
  const hasPassed = checks.every(({ result }) => result === 'passed');
  return hasPassed && isPastReporting(pull, checks) ? [...checks, ...(await readMissing(api, pull, checks))] : checks;
}

/** Branch protection requires checks by patterns, in which `*` takes a slash too. */
async function readMissing(api: GiteaApi, pull: SeenPull, passed: Check[]): Promise<Check[]> {
  const path = `${pathOf(pull.item)}/branches/${encodeURIComponent(pull.base ?? '')}`;
  const branch = await ifAllowed(api.get(path, branchSchema));
  const flat = (text: string): string => text.replace(/[/()]/g, '_');
  const isReported = (pattern: string): boolean =>
    [GATE_CONTEXT, ...passed.map(({ name }) => name)].some(
      (name) => name === pattern || picomatch.isMatch(flat(name), flat(pattern), { dot: true }),
    );
  const required = branch?.enable_status_check ? (branch.status_check_contexts ?? []) : [];
  return required.filter((pattern) => pattern && !isReported(pattern)).map((pattern) => notReported(pull, pattern));
}

/** A job's address has its numbers within the repository, and its log goes by an id that only the runs' listing has. */
async function readJobLog(api: GiteaApi, code: Repository, sha: string, job: string, count: number): Promise<string> {
  const actions = `${pathOf(code)}/actions`;
  const runs = await ifAllowed(api.all(`${actions}/runs`, workSchema, { head_sha: sha }, 'workflow_runs'));
  if (!runs) throw requestError(gitea.title, 403, "it lists Actions runs only to the repository's owners");
  const run = runs.find(({ html_url }) => html_url.endsWith(job.replace(/\/jobs\/\d+$/, '')));
  const jobs = run ? await api.all(`${actions}/runs/${run.id}/jobs`, workSchema, {}, 'jobs') : [];
  const id = jobs.find(({ html_url }) => html_url.endsWith(job))?.id;
  if (!id) throw requestError(gitea.title, 404, 'it no longer has that job');
  let recent: string[] = [];
  let failing: string[] | undefined;
  await api.stream(`${actions}/jobs/${id}/logs`, (log) =>
    eachLogLine(log, { marks: FAILURE_MARKS, count }, (line) => {
      if (recent.push(line) >= 2 * count) recent = recent.slice(-count);
      if (STEP_FAILED.test(line)) failing = recent.slice(-count);
    }),
  );
  return (failing ?? recent.slice(-count)).join('\n').trimEnd();
}
