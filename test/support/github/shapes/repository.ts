import type { Repo, World } from '../model.ts';
import { userJson } from './user.ts';

const LINKS = {
  archive_url: '{archive_format}{/ref}',
  assignees_url: 'assignees{/user}',
  blobs_url: 'git/blobs{/sha}',
  branches_url: 'branches{/branch}',
  collaborators_url: 'collaborators{/collaborator}',
  comments_url: 'comments{/number}',
  commits_url: 'commits{/sha}',
  compare_url: 'compare/{base}...{head}',
  contents_url: 'contents/{+path}',
  contributors_url: 'contributors',
  deployments_url: 'deployments',
  downloads_url: 'downloads',
  events_url: 'events',
  forks_url: 'forks',
  git_commits_url: 'git/commits{/sha}',
  git_refs_url: 'git/refs{/sha}',
  git_tags_url: 'git/tags{/sha}',
  hooks_url: 'hooks',
  issue_comment_url: 'issues/comments{/number}',
  issue_events_url: 'issues/events{/number}',
  issues_url: 'issues{/number}',
  keys_url: 'keys{/key_id}',
  labels_url: 'labels{/name}',
  languages_url: 'languages',
  merges_url: 'merges',
  milestones_url: 'milestones{/number}',
  notifications_url: 'notifications{?since,all,participating}',
  pulls_url: 'pulls{/number}',
  releases_url: 'releases{/id}',
  stargazers_url: 'stargazers',
  statuses_url: 'statuses/{sha}',
  subscribers_url: 'subscribers',
  subscription_url: 'subscription',
  tags_url: 'tags',
  teams_url: 'teams',
  trees_url: 'git/trees{/sha}',
};

const CONSTANTS = {
  private: false,
  visibility: 'public',
  description: null,
  fork: false,
  mirror_url: null,
  homepage: null,
  language: null,
  license: null,
  topics: [],
  size: 0,
  forks: 0,
  forks_count: 0,
  network_count: 0,
  stargazers_count: 0,
  subscribers_count: 0,
  watchers: 0,
  watchers_count: 0,
  has_issues: true,
  has_projects: false,
  has_wiki: false,
  has_pages: false,
  has_downloads: false,
  has_discussions: false,
  archived: false,
  disabled: false,
};

export function repositoryUrl(world: World, repo: Repo): string {
  return `${world.url}/repos/${repo.fullName}`;
}

export function repositoryJson(world: World, repo: Repo) {
  const [owner = '', name = ''] = repo.fullName.split('/');
  const url = repositoryUrl(world, repo);
  const links = Object.fromEntries(Object.entries(LINKS).map(([field, path]) => [field, `${url}/${path}`]));
  const openIssues = [...repo.issues.values()].filter(({ closed }) => !closed).length;
  return {
    id: repo.id,
    node_id: repo.nodeId,
    name,
    full_name: repo.fullName,
    owner: { ...userJson(world, owner), type: 'Organization' },
    url,
    html_url: `https://github.com/${repo.fullName}`,
    // Never github.com: a test that forgot its cloneUrl must fail here, not clone a stranger's repository.
    clone_url: repo.cloneUrl ?? `${world.url}/${repo.fullName}.git`,
    git_url: `git://github.com/${repo.fullName}.git`,
    ssh_url: `git@github.com:${repo.fullName}.git`,
    svn_url: `https://github.com/${repo.fullName}`,
    default_branch: repo.defaultBranch,
    open_issues: openIssues,
    open_issues_count: openIssues,
    created_at: repo.createdAt,
    updated_at: repo.createdAt,
    pushed_at: repo.createdAt,
    ...(links as typeof LINKS),
    ...CONSTANTS,
  };
}
