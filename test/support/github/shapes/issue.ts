import {
  type Comment,
  type Issue,
  issueUrl,
  type Label,
  type Repo,
  sameName,
  TOKEN_USER,
  type World,
} from '../model.ts';
import { reactionCountsJson } from './reaction.ts';
import { repositoryUrl } from './repository.ts';
import { userJson } from './user.ts';

export function issueJson(world: World, issue: Issue) {
  const url = `${repositoryUrl(world, issue.repo)}/issues/${issue.number}`;
  return {
    id: issue.id,
    node_id: issue.nodeId,
    url,
    repository_url: repositoryUrl(world, issue.repo),
    labels_url: `${url}/labels{/name}`,
    comments_url: `${url}/comments`,
    events_url: `${url}/events`,
    timeline_url: `${url}/timeline`,
    html_url: issueUrl(issue),
    number: issue.number,
    pull_request: issue.pull && { url, html_url: issueUrl(issue), diff_url: null, patch_url: null },
    state: issue.closed ? 'closed' : 'open',
    state_reason: issue.stateReason,
    title: issue.title,
    body: issue.body,
    user: userJson(world, issue.author),
    author_association: association(issue.author),
    labels: issue.labels.map((label) => labelJson(world, issue.repo, label)),
    assignee: null,
    assignees: [],
    milestone: null,
    locked: false,
    active_lock_reason: null,
    comments: issue.comments.length,
    created_at: issue.createdAt,
    updated_at: issue.updatedAt,
    closed_at: issue.closed?.at ?? null,
    closed_by: issue.closed && userJson(world, issue.closed.by),
    performed_via_github_app: null,
    reactions: reactionCountsJson(url, issue.reactions),
  };
}

export function commentJson(world: World, comment: Comment) {
  const issues = `${repositoryUrl(world, comment.issue.repo)}/issues`;
  const url = `${issues}/comments/${comment.id}`;
  return {
    id: comment.id,
    node_id: comment.nodeId,
    url,
    html_url: comment.url,
    issue_url: `${issues}/${comment.issue.number}`,
    body: comment.body,
    user: userJson(world, comment.author),
    author_association: association(comment.author),
    created_at: comment.createdAt,
    updated_at: comment.updatedAt,
    performed_via_github_app: null,
    reactions: reactionCountsJson(url, comment.reactions),
  };
}

export function labelJson(world: World, repo: Repo, label: Label) {
  return {
    id: label.id,
    node_id: label.nodeId,
    url: `${repositoryUrl(world, repo)}/labels/${encodeURIComponent(label.name)}`,
    name: label.name,
    description: null,
    color: 'ededed',
    default: false,
  };
}

function association(login: string): 'MEMBER' | 'NONE' {
  return sameName(login, TOKEN_USER) ? 'MEMBER' : 'NONE';
}
