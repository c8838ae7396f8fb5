import type { CheckRun, Issue, Pull, Review, World } from '../model.ts';
import { issueJson } from './issue.ts';
import { repositoryJson, repositoryUrl } from './repository.ts';
import { userJson } from './user.ts';

const apiUrl = (world: World, issue: Issue) => `${repositoryUrl(world, issue.repo)}/pulls/${issue.number}`;
const links = (href: string, names: string) => Object.fromEntries(names.split(' ').map((name) => [name, { href }]));

export function pullJson(world: World, issue: Issue) {
  const { branch, sha, mergeable, fromFork, merged = false } = issue.pull as Pull;
  const { pull_request: _link, ...shared } = issueJson(world, issue);
  const url = apiUrl(world, issue);
  const side = (ref: string) => ({ label: ref, ref, sha, user: shared.user, repo: repositoryJson(world, issue.repo) });
  const head = side(branch);
  if (fromFork) head.repo.id = world.identityOf('R', `fork of ${issue.author}`).id;
  const addresses = 'commits diff issue patch review_comment review_comments statuses'.split(' ');
  return {
    ...shared,
    ...Object.fromEntries(addresses.map((name) => [`${name}_url`, `${url}/${name}`])),
    ...{ url, head, base: side(issue.repo.defaultBranch), mergeable, merged },
    ...{ merged_at: merged ? shared.closed_at : null, merged_by: null, merge_commit_sha: null, auto_merge: null },
    ...{ additions: 1, deletions: 0, changed_files: 1, commits: 1, review_comments: 0, maintainer_can_modify: false },
    mergeable_state: mergeable ? 'clean' : 'dirty',
    labels: shared.labels.map((label) => ({ ...label, description: '', archived_at: null, archived_by: null })),
    _links: links(url, 'comments commits statuses html issue review_comments review_comment self'),
  };
}

export function reviewJson(world: World, issue: Issue, { id, nodeId, author, body, state, at }: Review) {
  return {
    ...{ id, node_id: nodeId, user: userJson(world, author), body, state, submitted_at: at },
    commit_id: issue.pull?.sha,
    html_url: `https://github.com/${issue.repo.fullName}/pull/${issue.number}#pullrequestreview-${id}`,
    pull_request_url: apiUrl(world, issue),
    author_association: 'MEMBER',
    _links: links(apiUrl(world, issue), 'html pull_request self'),
  };
}

export function reviewCommentJson(world: World, issue: Issue, review: Review, part: Review['inline'][number]) {
  const { state: _state, submitted_at: at, ...shared } = reviewJson(world, issue, review);
  return {
    ...shared,
    ...part.said,
    ...{ id: part.id, node_id: part.nodeId, pull_request_review_id: review.id, created_at: at, updated_at: at },
    ...{ diff_hunk: '@@ -1 +1 @@', position: 1, original_position: 1, original_commit_id: shared.commit_id },
    url: `${repositoryUrl(world, issue.repo)}/pulls/comments/${part.id}`,
  };
}

export function checkRunJson(world: World, issue: Issue, { id, nodeId, name, sha, conclusion, at }: CheckRun) {
  const url = `${repositoryUrl(world, issue.repo)}/check-runs/${id}`;
  const html_url = `https://github.com/${issue.repo.fullName}/actions/runs/1/job/${id}`;
  const app = { id: 1, slug: 'github-actions', node_id: 'A_1', name: 'GitHub Actions', description: '', html_url };
  const appDetails = { external_url: html_url, created_at: at, updated_at: at, permissions: {}, events: [] };
  return {
    ...{ id, node_id: nodeId, name, head_sha: sha, url, html_url, details_url: html_url, external_id: '', conclusion },
    ...{ status: conclusion ? 'completed' : 'in_progress', started_at: at, completed_at: conclusion && at },
    output: { title: null, summary: null, text: null, annotations_count: 0, annotations_url: `${url}/annotations` },
    app: { ...app, ...appDetails, owner: userJson(world, 'github') },
    check_suite: { id: 1 },
    pull_requests: [],
  };
}

export function statusJson({ id, nodeId, context, state, at }: Pull['statuses'][number]) {
  const url = `https://ci.example.com/builds/${id}`;
  return {
    ...{ id, node_id: nodeId, context, state, description: `The build is in state ${state}` },
    ...{ url, target_url: url, avatar_url: null, created_at: at, updated_at: at },
  };
}
