import type { CheckRun, Issue, Pull, Suite, World } from '../model.ts';
import { repositoryJson, repositoryUrl } from './repository.ts';
import { userJson } from './user.ts';

/** A conclusion of null is pending, and `waiting` is a deployment that nobody has approved yet. */
function standing(conclusion: string | null) {
  if (conclusion === 'waiting') return { status: 'waiting', conclusion: null };
  return { status: conclusion ? 'completed' : 'in_progress', conclusion };
}

function appJson(world: World, { app: slug, at }: Suite) {
  const html_url = `https://github.com/apps/${slug}`;
  return {
    ...{ id: 1, slug, node_id: 'A_1', name: slug, description: '', html_url, external_url: html_url },
    ...{ created_at: at, updated_at: at, permissions: {}, events: [], owner: userJson(world, 'github') },
  };
}

function commitJson({ sha, at }: Suite) {
  return { id: sha, tree_id: sha, message: 'Work', timestamp: at, author: null, committer: null };
}

function workJson(world: World, issue: Issue, suite: Suite, { id, nodeId, name, conclusion, at }: CheckRun) {
  const { status, ...rest } = standing(conclusion);
  return {
    ...{ id, node_id: nodeId, name, head_sha: suite.sha, status, ...rest },
    ...{ started_at: at, completed_at: status === 'completed' ? at : null },
    url: `${repositoryUrl(world, issue.repo)}/check-runs/${id}`,
    html_url: `https://github.com/${issue.repo.fullName}/actions/runs/${suite.runId}/job/${id}`,
  };
}

export function checkRunJson(world: World, issue: Issue, suite: Suite, check: CheckRun) {
  const work = workJson(world, issue, suite, check);
  return {
    ...work,
    ...{ details_url: work.html_url, external_id: '', pull_requests: [] },
    ...{ app: appJson(world, suite), check_suite: { id: suite.id } },
    output: {
      title: null,
      summary: null,
      text: null,
      annotations_count: 0,
      annotations_url: `${work.url}/annotations`,
    },
  };
}

export function jobJson(world: World, issue: Issue, suite: Suite, check: CheckRun) {
  const work = workJson(world, issue, suite, check);
  const steps = check.steps?.map(({ name, conclusion, from, to }, index) => ({
    ...{ name, conclusion, number: index + 1, status: 'completed', started_at: from, completed_at: to },
  }));
  return {
    ...work,
    ...{ run_id: suite.runId, run_url: work.url, check_run_url: work.url, created_at: check.at, labels: [], steps },
    ...{ workflow_name: suite.workflow, head_branch: suite.branch, run_attempt: suite.attempt },
    ...{ runner_id: null, runner_name: null, runner_group_id: null, runner_group_name: null },
  };
}

function sharedJson(world: World, issue: Issue, suite: Suite) {
  return {
    ...standing(suite.conclusion),
    ...{ node_id: suite.nodeId, head_branch: suite.branch, head_sha: suite.sha, head_commit: commitJson(suite) },
    ...{ created_at: suite.at, updated_at: suite.at, repository: repositoryJson(world, issue.repo), pull_requests: [] },
    url: `${repositoryUrl(world, issue.repo)}/check-suites/${suite.id}`,
  };
}

export function suiteJson(world: World, issue: Issue, suite: Suite) {
  const shared = sharedJson(world, issue, suite);
  return {
    ...shared,
    ...{ id: suite.id, before: null, after: suite.sha, app: appJson(world, suite) },
    ...{ latest_check_runs_count: suite.checks.length, check_runs_url: `${shared.url}/check-runs` },
  };
}

export function workflowRunJson(world: World, issue: Issue, suite: Suite) {
  const shared = sharedJson(world, issue, suite);
  const addresses = 'jobs logs check_suite cancel rerun artifacts workflow'.split(' ');
  return {
    ...shared,
    ...Object.fromEntries(addresses.map((name) => [`${name}_url`, `${shared.url}/${name}`])),
    ...{ id: suite.runId, check_suite_id: suite.id, name: suite.workflow, display_title: issue.title },
    ...{ workflow_id: world.identityOf('W', suite.workflow).id, path: `.github/workflows/${suite.workflow}.yml` },
    ...{ event: suite.event, run_number: 1, run_attempt: suite.attempt, run_started_at: suite.at },
    html_url: `https://github.com/${issue.repo.fullName}/actions/runs/${suite.runId}`,
    head_repository: shared.repository,
  };
}

export function statusJson({ id, nodeId, context, state, at, description }: Pull['statuses'][number]) {
  const url = `https://ci.example.com/builds/${id}`;
  return {
    ...{ id, node_id: nodeId, context, state, description: description ?? `The build is in state ${state}` },
    ...{ url, target_url: url, avatar_url: null, created_at: at, updated_at: at },
  };
}
