import { COPILOT, type Issue, issueUrl, type Pull, type Review, type World } from '../model.ts';
import { issueJson } from './issue.ts';
import { repositoryJson, repositoryUrl } from './repository.ts';
import { userJson } from './user.ts';

const apiUrl = (world: World, issue: Issue) => `${repositoryUrl(world, issue.repo)}/pulls/${issue.number}`;
const links = (href: string, names: string) => Object.fromEntries(names.split(' ').map((name) => [name, { href }]));

export function pullJson(world: World, issue: Issue) {
  const { branch, sha, mergeable, hold, fromFork, merged = false, draft = false, base } = issue.pull as Pull;
  const { pull_request: _link, ...shared } = issueJson(world, issue);
  const url = apiUrl(world, issue);
  const side = (ref: string) => ({ label: ref, ref, sha, user: shared.user, repo: repositoryJson(world, issue.repo) });
  const head = side(branch);
  if (fromFork) head.repo.id = world.identityOf('R', `fork of ${issue.author}`).id;
  const addresses = 'commits diff issue patch review_comment review_comments statuses'.split(' ');
  return {
    ...shared,
    ...Object.fromEntries(addresses.map((name) => [`${name}_url`, `${url}/${name}`])),
    ...{ url, head, base: side(base ?? issue.repo.defaultBranch), draft, mergeable, merged },
    ...{ merged_at: merged ? shared.closed_at : null, merged_by: null, merge_commit_sha: null, auto_merge: null },
    ...{ additions: 1, deletions: 0, changed_files: 1, commits: 1, review_comments: 0, maintainer_can_modify: false },
    mergeable_state: mergeable === null ? 'unknown' : mergeable ? (hold ?? 'clean') : 'dirty',
    labels: shared.labels.map((label) => ({ ...label, description: '', archived_at: null, archived_by: null })),
    _links: links(url, 'comments commits statuses html issue review_comments review_comment self'),
  };
}

export function reviewJson(world: World, issue: Issue, { id, nodeId, author, body, state, at, sha }: Review) {
  return {
    ...{ id, node_id: nodeId, user: userJson(world, author), body, state, submitted_at: at },
    commit_id: sha,
    html_url: `https://github.com/${issue.repo.fullName}/pull/${issue.number}#pullrequestreview-${id}`,
    pull_request_url: apiUrl(world, issue),
    author_association: 'MEMBER',
    _links: links(apiUrl(world, issue), 'html pull_request self'),
  };
}

/** A listing leaves out what GitHub has to work out. */
export function listedPullJson(world: World, issue: Issue) {
  const whole =
    'mergeable mergeable_state merged merged_by comments review_comments commits additions deletions changed_files';
  return without(pullJson(world, issue), whole);
}

export function reviewCommentJson(world: World, issue: Issue, review: Review, part: Review['inline'][number]) {
  const { state: _state, submitted_at: at, user, ...shared } = reviewJson(world, issue, review);
  const { path, body, line = 1, startLine = null, side = 'RIGHT', startSide = side, isOutdated, ...rest } = part.said;
  return {
    ...shared,
    ...{ id: part.id, node_id: part.nodeId, pull_request_review_id: review.id, in_reply_to_id: rest.replyTo },
    ...{ path, body, created_at: at, updated_at: rest.editedAt ?? at },
    user: review.author === COPILOT ? { ...user, login: 'Copilot' } : user,
    ...{ diff_hunk: '@@ -1 +1 @@', position: 1, original_position: 1 },
    ...{ side, start_side: startLine && startSide, subject_type: part.said.line ? 'line' : 'file' },
    ...{ original_line: line, original_start_line: startLine, original_commit_id: review.sha },
    ...(isOutdated ? { line: null, start_line: null } : { line, start_line: startLine, commit_id: issue.pull?.sha }),
    url: `${repositoryUrl(world, issue.repo)}/pulls/comments/${part.id}`,
    html_url: `${issueUrl(issue)}#discussion_r${part.id}`,
  };
}

/** A review's own listing has an older shape. */
export function withoutLines(comment: object) {
  return without(comment, 'line original_line start_line original_start_line side start_side subject_type');
}

function without(json: object, fields: string) {
  return Object.fromEntries(Object.entries(json).filter(([name]) => !fields.split(' ').includes(name)));
}
